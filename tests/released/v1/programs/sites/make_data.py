"""Writes sites.csv: a simulated gas sensor at four sites, each of which bends its readings in its own way."""

import csv
import random
from pathlib import Path

rng = random.Random(0)
with Path(__file__).with_name("sites.csv").open("w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["site", "reading", "temperature", "humidity", "concentration"])
    for site in ["harbour", "ridge", "tunnel", "marsh"]:
        gain, offset, heat = rng.uniform(0.5, 2), rng.uniform(-10, 10), rng.uniform(-1, 1)
        for _ in range(300):
            reading, temperature, humidity = rng.uniform(0, 30), rng.gauss(15, 8), rng.uniform(0.2, 1)
            concentration = gain * reading * (1.5 - humidity) + heat * temperature + offset + rng.gauss(0, 1)
            table.writerow([site, *(f"{value:.2f}" for value in (reading, temperature, humidity, concentration))])
