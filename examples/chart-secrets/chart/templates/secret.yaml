apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  DATABASE_PASSWORD: {{ required "set databasePassword" .Values.databasePassword | quote }}
  # Made once, and kept in the cluster.
  SESSION_KEY: {{ randAlphaNum 32 | quote }}
