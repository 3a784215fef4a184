# What every role has. Each folder in ../roles makes a copy, and names it.
resources: [deployment.yaml, service.yaml, scaling.yaml]
