# A maintenance window for an app that Argo CD heals. Cleanups run latest first, whether or not the work succeeds.
version: 1
name: orders-window
params:
  argocdNamespace: { default: argocd }
steps:
  - id: app
    wait:
      resource: deployment/orders
      for: create
      outputs: { replicas: self.spec.replicas }
  - id: hold
    patch:
      resource: applications.argoproj.io/orders
      namespace: ${{ params.argocdNamespace }}
      with: { spec: { syncPolicy: { automated: { selfHeal: false } } } }
    cleanup:
      patch:
        resource: applications.argoproj.io/orders
        namespace: ${{ params.argocdNamespace }}
        with: { spec: { syncPolicy: { automated: { selfHeal: true } } } }
  - id: stop
    patch: { resource: deployment/orders, with: { spec: { replicas: 0 } } }
    cleanup:
      patch:
        resource: deployment/orders
        with: { spec: { replicas: "${{ steps.app.outputs.replicas }}" } }
  - id: convert
    job: { from: deployment/orders, script: echo converting }
