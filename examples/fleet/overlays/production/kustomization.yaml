resources:
  - ../../../quickstart/shop
replicas:
  - name: web
    count: 4
