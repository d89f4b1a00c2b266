# A shared timm backbone with two small feature-pyramid heads. It trains on a CPU.
name: light
backbone: mobilenetv3_large_100 # or a ResNet, such as resnet18
weights: timm/mobilenetv3_large_100.ra_in1k # a hub name, a local folder, or null for noise
width: 32 # channels in each head
