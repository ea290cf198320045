"""Grids of simulations that resume and scale, and plots of their records."""
