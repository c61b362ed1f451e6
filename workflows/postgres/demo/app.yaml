# Stands in for an application. A pod starts only if the column that its release reads is there.
apiVersion: apps/v1
kind: Deployment
metadata: { name: orders }
spec:
  replicas: 2
  selector: { matchLabels: { app: orders } }
  template:
    metadata: { labels: { app: orders } }
    spec:
      containers:
        - name: app
          image: postgres:15
          envFrom: [{ secretRef: { name: orders-db } }]
          env: [{ name: READS, value: amount }]
          command:
            - sh
            - -ec
            - |
              trap 'exit 0' TERM
              psql -c "SELECT sum($READS) FROM orders"
              touch /tmp/ready
              sleep 2147483647 & wait
          startupProbe:
            exec: { command: [test, -e, /tmp/ready] }
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
