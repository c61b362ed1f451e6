# A maintenance window for an app that Flux applies. Cleanups run latest first, whether or not the work succeeds.
version: 1
name: orders-window
steps:
  - id: app
    wait:
      resource: deployment/orders
      for: create
      outputs: { replicas: self.spec.replicas }
  - id: hold
    patch:
      resource: deployment/orders
      with: { metadata: { annotations: { kustomize.toolkit.fluxcd.io/reconcile: disabled } } }
    cleanup:
      patch:
        resource: deployment/orders
        with: { metadata: { annotations: { kustomize.toolkit.fluxcd.io/reconcile: null } } }
  - id: stop
    patch: { resource: deployment/orders, with: { spec: { replicas: 0 } } }
    cleanup:
      patch:
        resource: deployment/orders
        with: { spec: { replicas: "${{ steps.app.outputs.replicas }}" } }
  - id: convert
    job: { from: deployment/orders, script: echo converting }
