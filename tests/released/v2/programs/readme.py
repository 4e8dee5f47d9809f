import torch
from tacl import Learner

network = torch.nn.Sequential(torch.nn.Linear(1, 40), torch.nn.Tanh(), torch.nn.Linear(40, 1))
learner = Learner(network, "metabgd", loss="mse", lambda_in=0.02, eta=30)
for step in range(300):
    x = torch.randn(32, 1)
    y = x if step < 150 else -x  # the task changes, and nobody says so
    error = (learner.predict(x) - y).square().mean()
    learner.observe(x, y)
learner.save("learner.safetensors")
learner = Learner.load("learner.safetensors", network)
