# The paper's ShapeNet-34 run. --data-root is the folder with shapenet_pc/ and ShapeNet-34/.
model: pointcformer
dataset: shapenet
folder: ShapeNet-34
batch: 48
