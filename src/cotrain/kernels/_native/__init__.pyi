from cotrain.kernels._native import boolean as boolean
from cotrain.kernels._native import cpu as cpu
from cotrain.kernels._native import forster as forster
from cotrain.kernels._native import intervals as intervals
from cotrain.kernels._native import linear as linear
from cotrain.kernels._native import sampling as sampling
from cotrain.kernels._native import softmax as softmax
from cotrain.kernels._native import splitting as splitting
