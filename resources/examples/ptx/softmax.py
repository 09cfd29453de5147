import numpy as np


def reference(x):
    powers = np.exp(x.astype(np.float64) - x.max())
    return {"y": powers / powers.sum()}
