"""Train the shipped road model from simulation alone, in about an hour on one core. It needs torch.

Train it again after a change to its inputs, or a large one to the ground that they are measured on.
"""

from tqdm import tqdm

from roadplane.detection.road import model
from roadplane.training import fitting, network, run

# For each of inputs.CHANNELS. Lengths are metres.
SCALES = (8.0, 0.015, 0.05, 0.3, 0.01, 1.5, 0.5, 12.0)
SCANS, STEPS, RATE = 11_000, 41_000, 0.012
# Until this share of the steps, a batch has one view each of twice as many scans, which teaches faster.
PAIRED_FROM = 0.5

if __name__ == "__main__":
    made = run.simulate(SCANS, SCALES, jobs=0)

    def draw(rng):
        return made[rng.integers(len(made))]

    learner = fitting.Learner(network.fresh(0))
    for step in tqdm(range(STEPS), "Training"):
        learner.step(draw, RATE, step / STEPS, views=1 + (step >= PAIRED_FROM * STEPS))
    model.save(model.SHIPPED, SCALES, learner.integers(draw))
