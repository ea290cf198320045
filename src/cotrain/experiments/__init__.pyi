from ._plots import plot_draws as plot_draws
from ._plots import plot_labels as plot_labels
from ._plots import plot_learning_curve as plot_learning_curve
from ._summary import summarize as summarize
from ._sweep import sweep as sweep
