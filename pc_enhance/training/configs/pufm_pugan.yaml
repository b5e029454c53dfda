# The authors' network with attention, on PU-GAN's patches. It needs a GPU to finish.
model: pufm
network:
  attention: true
rounds: 100
batches_per_round: 750
sources:
  - files: ["**/PUGAN_poisson_256_poisson_1024.h5"]
