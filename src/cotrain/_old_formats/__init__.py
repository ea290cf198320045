"""Everything that opens a file of an earlier release. A module loads when such a file is met."""
