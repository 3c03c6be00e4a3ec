# Runs EdgeX in the pool factory, which config/samples/fleet.yaml creates. See docs/how-to/iot.md.
apiVersion: iot.openyurt.io/v1beta1
kind: PlatformAdmin
metadata:
  name: edgex
  namespace: default
spec:
  version: napa
  nodepools: [factory]
  # Beside the required ones: Redis, Consul, core-metadata, core-command and the configuration bootstrapper.
  components:
    - name: edgex-device-virtual
    # Mirrors EdgeX's devices as Device objects.
    - name: yurt-iot-dock
