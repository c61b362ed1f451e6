# Creates the database and the app that the other workflows in this folder work on.
#
#   kubectl create namespace demo
#   kubestep run workflows/postgres/setup.yaml -n demo
#
# To start afresh, or when you are done, delete the namespace.
version: 1
name: orders-setup
params:
  app: { type: boolean, default: true, description: Also start the app }
steps:
  - id: database
    apply:
      manifest: ./demo/database.yaml

  - id: database-ready
    wait:
      resource: service/orders-db
      for: ready

  - id: seed
    once: true
    job:
      image: postgres:15
      envFrom: [{ secretRef: { name: orders-db } }]
      files: { /demo/seed.sql: ./demo/seed.sql }
      # A node can route a Service a moment later than the API reports it ready.
      script: |
        until pg_isready --quiet; do sleep 1; done
        psql -v ON_ERROR_STOP=1 --single-transaction -f /demo/seed.sql
    timeout: 5m

  - id: app
    if: params.app
    apply:
      manifest: ./demo/app.yaml
