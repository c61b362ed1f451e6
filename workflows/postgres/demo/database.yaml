# A throwaway PostgreSQL. Its data goes when its pod does.
apiVersion: v1
kind: Secret
metadata: { name: orders-db }
stringData:
  PGHOST: orders-db
  PGUSER: orders
  PGPASSWORD: only-for-the-demo
  PGDATABASE: postgres
---
apiVersion: v1
kind: Service
metadata: { name: orders-db }
spec:
  selector: { app: orders-db }
  ports: [{ port: 5432 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: orders-db }
spec:
  selector: { matchLabels: { app: orders-db } }
  template:
    metadata: { labels: { app: orders-db } }
    spec:
      securityContext: { runAsUser: 65534 }
      terminationGracePeriodSeconds: 5
      containers:
        - name: postgres
          image: postgres:15
          envFrom: [{ secretRef: { name: orders-db } }]
          command:
            - sh
            - -ec
            - |
              if [ ! -e /data/db ]; then
                echo "$PGPASSWORD" >/data/password
                initdb -D /data/db -U "$PGUSER" --pwfile /data/password --auth scram-sha-256 -E UTF8 --no-sync
                echo 'host all all all scram-sha-256' >>/data/db/pg_hba.conf
              fi
              exec postgres -D /data/db -h '*' -k /data -c fsync=off
          startupProbe:
            exec: { command: [pg_isready, -h, 127.0.0.1] }
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
          volumeMounts: [{ name: data, mountPath: /data }]
      volumes: [{ name: data, emptyDir: {} }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: orders-backups }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 100Mi } }
