# The paper's PCN run. --data-root is the folder with train/ and val/. It needs a GPU to finish.
model: pointcformer
dataset: pcn
