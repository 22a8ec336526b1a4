{{ $ca := genCAWithKey "ca" 36500 (genPrivateKey "ecdsa") }}
{{ $cert := genSignedCertWithKey "web" nil (list "web.svc") 36500 $ca (genPrivateKey "ecdsa") }}
{{ $shared := randAlphaNum 20 }}
releases:
{{- range list "a" "b" }}
  - name: {{ . }}
    chart: ./store
    values:
      - own.gotmpl
      - password: x{{ randAlphaNum 20 }}
        shared: x{{ $shared }}
        cert: {{ quote $cert.Cert }}
        login: {{ htpasswd "admin" $shared | quote }}
{{- end }}
