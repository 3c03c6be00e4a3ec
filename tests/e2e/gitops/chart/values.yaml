# The first pool is the canary.
pools: []
image: web:1
progressDeadline: 10m
