# SIFT-flow matching. A cell is 4 pixels; costs are differences of descriptor dot products.
rig: estimate # the fixed mapping that the flow refines: estimate, or resize
radius: 8 # cells searched each way around the rig mapping; 0 keeps to it
pool: 4 # one flow vector for each pool x pool cells
alpha: 0.3 # cost of each cell by which neighbours' flows differ
truncation: 6.0 # the most that such a difference costs
gamma: 0.007 # cost of each cell of distance from the rig mapping
iterations: 1 # rounds of belief propagation
subpixel_sigma: 3.0 # flow vectors over which the sub-cell part is averaged
filter_sigma: 30.0 # edge-aware upsampling: reach in pixels
filter_contrast: 30.0 # and in levels
_target_: null # an outside matcher's class, in place of all the above
options: {} # its keyword arguments, as in +matcher.options.levels=3
