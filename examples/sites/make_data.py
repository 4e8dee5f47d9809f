"""Write sites.csv: a simulated gas sensor at four sites, each with its own gain, offset and sensitivity to heat."""

import csv
import random
from pathlib import Path

rng = random.Random(0)
with Path(__file__).with_name("sites.csv").open("w", newline="") as file:
    writer = csv.writer(file)
    writer.writerow(["site", "reading", "temperature", "humidity", "concentration"])
    for site in ["harbour", "ridge", "tunnel", "marsh"]:
        gain = rng.uniform(0.5, 2)
        offset = rng.uniform(-10, 10)
        heat = rng.uniform(-1, 1)
        for _ in range(300):
            reading = rng.uniform(0, 30)
            temperature = rng.gauss(15, 8)
            humidity = rng.uniform(0.2, 1)
            concentration = gain * reading * (1.5 - humidity) + heat * temperature + offset + rng.gauss(0, 1)
            writer.writerow([site, *(f"{value:.2f}" for value in (reading, temperature, humidity, concentration))])
