# The authors' network with attention, on PU1K's patches. It needs a GPU to finish.
model: pufm
network:
  attention: true
rounds: 100
batches_per_round: 2150
sources:
  - files: ["**/pu1k_poisson_256_poisson_1024_*.h5"]
