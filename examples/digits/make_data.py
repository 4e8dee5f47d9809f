"""Write digits.npz from scikit-learn's copy of the UCI handwritten digits, by E. Alpaydin and C. Kaynak."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

x, y = load_digits(return_X_y=True)
np.savez(Path(__file__).with_name("digits.npz"), x=x, y=y)
