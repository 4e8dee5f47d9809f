from pathlib import Path
import torch
from tacl import Learner

learner = Learner.load(min(Path("results/sine-quick/learners/metabgd").glob("final-*")))
x = torch.linspace(-5, 5, 32)[:, None]
predict = learner.recall(x, 3 * torch.sin(x + 1))  # a context batch says which task
print(predict(x[:3]))
