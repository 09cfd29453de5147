import numpy as np


def reference(x):
    x = x.astype(np.float64)
    centred = x - x.mean(axis=1, keepdims=True)
    return {"y": centred / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)}
