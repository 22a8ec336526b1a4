apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          # The sandbox pulls no image. On a real cluster, name one of yours.
          image: web:1
          ports:
            - containerPort: 8080
          envFrom:
            - configMapRef:
                name: flags
