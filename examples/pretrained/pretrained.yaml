# Class-incremental digits on a frozen ImageNet ResNet-18.
# Create the data first: python examples/digits/make_data.py
benchmark:
  name: arrays
  path: ../digits/digits.npz
  scenario: split_classes
  outputs: separate
  order: sorted
  scaling: overall
  epochs: 2
  batch_size: 10
  network: pretrained.py:Pretrained

score: unadapted
final_seeds: 5

learners:
  sgd: {}
  er: {capacity: 100, replay_size: 10}
  joint: {}
