# The paper's fine-tuning for KITTI: PCN's cars, with ever fewer points. --data-root is PCN's folder.
model: pointcformer
dataset: pcn
start_from: runs/pointcformer_pcn/pointcformer.safetensors
categories: ["02958343"]
sparse_inputs: true
