# Every setting, with its default. "Paper" is HOC-Search (Ainetter et al., 3DV 2024).
# A run takes the values below, then those of its preset, then its own `settings`.

preset: null # a key of `presets`, such as paper
device: auto # auto, cpu or cuda

library:
  up: auto # auto (from the format, the data set and the models' shapes), x, y, z, -x, -y or -z
  # free (stretched per axis, as in the paper), uniform, fixed (true size), or auto: fixed for glTF
  # whose sizes are plausible in metres or if `unit` is given, else free
  scale: auto
  unit: auto # of the models' files, where their size matters: auto, m, cm, mm or in

embedding:
  checkpoint: null # a ShapeGF checkpoint, the authors' or one from `training`; null is the shipped one

tree:
  branching: 5 # k of k-means
  seed: 0

scan: # auto takes what the layout states, and corrects it where the data leave no doubt
  up: auto # auto (from floor and walls), x, y, z, -x, -y, -z, or a direction [x, y, z]
  units: auto # of the mesh, or of the poses if there is none: m, cm, mm, in, ft, or metres per unit
  source: auto # auto (mesh and frames), mesh (ignore the frames) or frames (fuse them anew)
  depth_scale: auto # depth values to the metre, such as 1000
  poses: auto # camera_to_world or world_to_camera
  camera_axes: auto # opencv (y down, looking along z) or opengl (y up, looking along -z)
  intrinsics_size: auto # [width, height] of the image that the intrinsics are for
  voxel: auto # metres, for fusing frames; auto is 0.02, or more for a very large scan

detect: # for scans without labels
  checkpoint: null # of SoftGroup, the authors' or one from `softgroup_training`; null is the small shipped one
  model: google/owlvit-base-patch32 # of the detector `images`: a name on Hugging Face, or a folder
  verify: true # fit a model to each detection first, to drop, merge, rename, split and trim them
  silhouettes: # the objective's, cut from the photos instead of rendered from the scan; any scan
    enabled: false
    model: facebook/sam2.1-hiera-tiny
    views: 6 # per object

objects:
  mapping: null # a YAML file of `label: [category, ...]` that adds to the shipped mapping
  boxes: oriented # around labelled instances: oriented or axis_aligned (the paper's)
  cameras: auto # captured frames, virtual cameras, or auto: captured if the scan has any
  views: 14 # per object
  pixels: 384 # along a view's longer side

search:
  strategy: guided # guided, hoc (the paper's), exhaustive, greedy, rerank or embedding
  objective: render # render, chamfer or mscd
  iterations: 200 # most exact evaluations per object; exhaustive ignores it. Paper: 800
  alternatives: 4 # runners-up to report
  seed: 0
  weights: # of the render objective
    scan: 0.6
    sensor: 1.0
    silhouette: 0.5
    chamfer: 2.0
  hoc:
    exploration: [20, 1] # lambda of the UCB at the first and the last iteration
    score_scale: 50 # a node's score is minus this times the loss; the paper does not give it
    trials_count: true # whether 45 degree trials come out of `iterations`. Paper: false
  guided: # switch one off for an ablation
    screen: true
    tree: true
    coarse: true

refine:
  method: gauss_newton # gauss_newton, adam (the paper's) or none
  upright: true # false lets gauss_newton tilt models; adam always does
  adam:
    steps: 150 # on each new best candidate
    final_steps: 800
    learning_rate: 0.005 # metres or radians a step; the paper does not give it

scene: # revises the objects together, after the search
  enabled: true # false leaves every model and pose as found. Paper: false
  groups: true # identical objects get one model and one scale
  support: true # objects rest on the floor or on each other, stay on their wall, and do not overlap
  no_match: true # an object that no model resembles gets none

export:
  formats: [] # any of glb, usd, mjcf, scan2cad and frames

metrics:
  translation: 0.2 # metres
  rotation_degrees: 20
  scale: 0.2
  association_iou: 0.6
  points_per_cubic_metre: 25000
  top_k: [1, 5]

training: # of `snakemake results/NAME/encoder.pt`. The shipped encoder was trained with these.
  steps: 3000
  batch: 16 # ShapeGF's authors: 32
  points: 256 # authors: 2048
  latent: 128
  decoder_blocks: 3 # authors: 24
  decoder_width: 128 # authors: 256
  learning_rate: 0.001
  seed: 0

softgroup_training: # of `snakemake results/NAME/softgroup.pt`. The shipped model was trained with these.
  architecture: small # or scannet, the authors'
  backbone_steps: 3600
  refinement_steps: 600
  batch: 2 # scans in a step
  points: 12000 # of each; larger scans are cropped
  learning_rate: 0.005
  seed: 0

presets:
  paper: # every published setting, and none of our additions
    detect: {verify: false}
    objects: {boxes: axis_aligned, views: 14, pixels: 384}
    tree: {branching: 5}
    search:
      strategy: hoc
      objective: render
      iterations: 800
      weights: {scan: 0.6, sensor: 1.0, silhouette: 0.5, chamfer: 2.0}
      hoc: {exploration: [20, 1], trials_count: false}
    refine:
      method: adam
      adam: {steps: 150, final_steps: 800}
    scene: {enabled: false}

paper_tables: # `snakemake results/paper_tables.json`
  run: demo # whose scans, annotations and library the experiments use
  iterations: [25, 50, 100, 200, 400, 600, 800, 1000] # guided stops at search.iterations
  most_objects: # of each scene; null takes all, as the paper does
    annotated: null # Tables 1 to 3 and 5
    instances: 2 # Table 4, where the paper's refinement takes thousands of steps an object

pytorch3d: # `snakemake --sdm conda results/NAME/pytorch3d.json` checks our objective against it
  python: null # of an environment built from envs/pytorch3d.yaml, to do without --sdm conda
  objects: 3 # of the run's first scene
  candidates: 4 # per object
  views: 4 # at most; the paper's are 14 of 384 pixels, which take PyTorch3D far longer
  pixels: 96

# `snakemake --cores 8 results/NAME.json`. docs/settings.md lists the keys of a run.
runs:
  demo:
    generate:
      models: {chair: 70, table: 60, cabinet: 35, bookshelf: 30, sofa: 35, bed: 30, trash bin: 30, display: 30}
      rooms: 2
    objects: softgroup

  scannet_val:
    scans: data/scannet/scans
    scenes: data/scannet/scannetv2_val.txt
    annotations: data/scan2cad/full_annotations.json
    library: data/ShapeNetCore.v2
    categories: &paper_categories # those of Scan2CAD's validation objects, plus pillow and motorbike
      [bag, basket, bathtub, bed, bench, bookshelf, bowl, cabinet, chair, clock, dishwasher, display,
       faucet, file cabinet, flowerpot, guitar, keyboard, lamp, laptop, microwave, motorbike, piano,
       pillow, printer, sofa, stove, table, trash bin, washer]
    objects: softgroup # or labels, which needs no checkpoint
    settings:
      detect: {checkpoint: data/softgroup/softgroup_scannet_spconv2.pth}
      objects: {cameras: captured} # auto would stand virtual cameras in for a missing .sens

  scannet_all: # annotates all 1,513 scenes, into results/scannet_all/merged_annotations.json
    scans: data/scannet/scans
    library: data/ShapeNetCore.v2
    categories: *paper_categories
    objects: labels
    settings:
      objects: {cameras: captured}
      export: {formats: [scan2cad]}

  shipped_encoder: # `snakemake --cores 1 results/shipped_encoder/encoder.pt` trains it again
    generate:
      models: {chair: 100, table: 100, cabinet: 100, bookshelf: 100, sofa: 100, bed: 100, trash bin: 100, display: 100}
      rooms: 0
      seed: 1000

  shipped_softgroup: # `snakemake --cores 1 results/shipped_softgroup/softgroup.pt` trains it again
    generate: {lived_in: true, rooms: 320}

  objectnn: # RGB-D to CAD retrieval (SHREC'17); see docs/retrieval.md
    benchmark:
      folder: data/objectnn # its meshes and tables, in any subfolders
      query_up: y # SceneNN's up axis
      sizes: paper # of the networks, images and training; small serves a CPU
      backbone: alexnet # or resnet18, under the paper-sized networks that had AlexNet
      systems: null # a list of the files in src/hocsearch/retrieval/systems/; null is all
      seed: 0

  retrieval_demo: # the same on generated furniture
    benchmark: {targets: 20, queries: 20, sizes: small} # both per category
    settings:
      library: {up: z}

  retrieval_real: # the same with objects of labelled scans, and simulated scans of ModelNet10
    benchmark:
      modelnet: data/ModelNet10
      scans:
        train: [data/scannet/scans/scene0000_00]
        validation: [data/scannet/scans/scene0011_00]
        test: [data/scannet/scans/scene0025_00, data/scannet/scans/scene0046_02, data/scannet/scans/scene0470_00]
      targets: 60 # at most, of each category's training models
      queries: 40 # likewise, of its test models: half to train on, a quarter each to validate and test
      sizes: small
    settings:
      library: {up: z}
