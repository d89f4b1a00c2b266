# Palmero et al. 2016, for method=baseline and method=compare.
background_frames: null # empty frames at a recording's start; null: the authors' on VAP, else a twelfth, up to 35
object_overlap: 0.1 # a region whose box overlaps a person's by this or less is an object,
subject_overlap: 0.6 # and from this up a subject; the rest are not trained on
hog_svm: true # also score HOG + SVM + GrabCut
regions:
  threshold: 4.0 # standard deviations from the background
  min_area: 0.002 # share of the image; half of this at its left and right sides
  otsu_mm: 130.0 # a region whose depths deviate by more than this is split
  small_otsu_mm: 190.0 # the same for one under 0.1% of the image
  step: 0.04 # parts are joined again where depth changes by less than this share; 0 is the paper
  flow_size: 320 # the long side at which optical flow is found
mixtures:
  components: [2, 4, 6, 8, 10, 12]
  tolerances: [1e-2, 1e-3, 1e-4, 1e-5]
  thresholds: [-3, -2.5, -2, -1.5, -1.25, -1, -0.75, -0.5, -0.4, -0.3, -0.2, -0.1, 0,
    0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3]
fusions: [random_forest, adaboost, mlp, svm_linear, svm_rbf] # the first is saved and compared
grids:
  random_forest:
    trees: [1, 2, 4, 8, 16, 32, 64, 128]
    depth: [2, 4, 8, 16, 32, 64]
    share: [0.05, 0.1, 0.2, 0.4, 0.8, 1] # of the confidences that each split may choose from
  adaboost:
    stumps: [10, 20, 50, 100, 200, 500, 1000]
  mlp:
    neurons: [2, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90, 100]
  svm_linear:
    c: [1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3, 1e4]
  svm_rbf:
    c: [1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3, 1e4]
    gamma: [1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 1e1, 1e2]
