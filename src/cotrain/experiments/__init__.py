"""Grids of simulations that resume and scale, and plots of their records."""

from cotrain.experiments._plots import plot_draws, plot_labels, plot_learning_curve
from cotrain.experiments._summary import summarize
from cotrain.experiments._sweep import sweep

__all__ = ["plot_draws", "plot_labels", "plot_learning_curve", "summarize", "sweep"]
