# The paper's ShapeNet-55 run. --data-root is the folder with shapenet_pc/ and ShapeNet-55/.
model: pointcformer
dataset: shapenet
folder: ShapeNet-55
batch: 48
