image: blog:1
replicas: 1
databasePassword: ""
