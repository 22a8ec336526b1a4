# yaml-language-server: $schema=../../../docs/schemas/tazunahint.schema.json
apiVersion: tazuna.pepabo.com/v1
kind: TazunaHint
vars:
  host: {type: string, required: true, format: hostname, description: The public name.}
  zones: {type: slice, default: [a, 2, {b: true}]}
  labels: {type: map}
  user: {type: string, required_with: [password]}
  password: {type: string, required_without: [token]}
  token: {type: string}
rules:
  - type: oneof_required
    vars: [zones, labels]
    message: say where it runs
