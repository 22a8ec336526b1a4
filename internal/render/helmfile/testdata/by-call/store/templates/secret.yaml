apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  chart: {{ randAlphaNum 20 | b64enc }}
{{- range $key, $value := .Values }}
  {{ $key }}: {{ b64enc $value }}
{{- end }}
