# A valid object of each built-in kind that people apply, and a custom resource. "RUN" becomes the name of a run.
# Webhooks and policies match only the group oracle.example.org, and name a Service that does not exist.
shared:
  metadata: &metadata {namespace: RUN, labels: {team: shop}, annotations: {note: kept}}
  selector: &selector {matchLabels: {app: web}}
  expressions: &expressions {matchExpressions: [{key: tier, operator: In, values: [front, back]}]}
  claim: &claim {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
  plainPod: &plainPod
    containers: [{name: main, image: "web:1"}]
  richPod: &richPod
    serviceAccountName: runner
    nodeSelector: {disk: ssd}
    imagePullSecrets: [{name: first}, {name: second}]
    hostAliases: [{ip: 127.0.0.9, hostnames: [nine]}]
    securityContext: {fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
    tolerations: [{key: spot, operator: Exists, effect: NoSchedule}, {key: gpu, value: any}]
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, podAffinityTerm: {topologyKey: zone, labelSelector: *selector}}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: *selector}]
    initContainers: [{name: migrate, image: migrate}, {name: warm, image: "warm:latest", args: [--all, --now]}]
    containers:
      - name: main
        image: "web:1"
        command: [serve]
        ports: [{name: http, containerPort: 8080}, {name: dns, containerPort: 53, protocol: UDP}]
        env:
          - {name: MODE, value: fast}
          - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          - {name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: value}}}
        envFrom: [{configMapRef: {name: flags}}]
        resources: {requests: {cpu: 0.5, memory: 1024Mi}, limits: {memory: 2Gi}}
        livenessProbe: {httpGet: {port: http, path: /live}, periodSeconds: 20}
        readinessProbe: {grpc: {port: 9090}}
        lifecycle: {preStop: {httpGet: {port: 8080}}}
        securityContext: {runAsNonRoot: true, capabilities: {drop: [ALL]}}
        volumeMounts: [{name: scratch, mountPath: /tmp}, {name: flags, mountPath: /etc/flags, readOnly: true}]
      - {name: side, image: side, startupProbe: {exec: {command: [ready]}}}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: flags, configMap: {name: flags}}
      - {name: logs, hostPath: {path: /var/log}}
      - {name: cache, ephemeral: {volumeClaimTemplate: {spec: *claim}}}
      - name: identity
        projected: {sources: [{serviceAccountToken: {path: token}}, {downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}]}
  plain: &plain {metadata: {labels: {app: web}}, spec: *plainPod}
  rich: &rich {metadata: {labels: {app: web, tier: front}, annotations: {scrape: "true"}}, spec: *richPod}
  once: &once {metadata: {labels: {app: web}}, spec: {<<: *plainPod, restartPolicy: Never}}
  rules: &rules [{apiGroups: [oracle.example.org], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [things]}]
  webhook: &webhook
    name: first.example.org
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {service: {namespace: nowhere, name: absent, path: /check}}
    namespaceSelector: *expressions
    objectSelector: {}
    matchConditions: [{name: always, expression: "true"}]
    rules: *rules
  grants: &grants [{apiGroups: [""], resources: [pods, services], verbs: [get, list]}, {apiGroups: [apps], resources: [deployments], verbs: [get]}]
  subjects: &subjects [{kind: ServiceAccount, name: runner, namespace: RUN}, {kind: Group, name: oracles}]

samples:
  - {apiVersion: v1, kind: Namespace, metadata: {name: spare-RUN, labels: {team: shop}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {<<: *metadata, name: flags-RUN}, data: {a: one, b: two}, binaryData: {c: YQ==}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {<<: *metadata, name: frozen-RUN}, immutable: true, data: {a: one, b: two}}
  - {apiVersion: v1, kind: Secret, metadata: {<<: *metadata, name: token-RUN}, data: {a: Y2FuYXJ5LWE=, b: Y2FuYXJ5LWI=}}
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {<<: *metadata, name: runner-RUN}
    automountServiceAccountToken: false
    imagePullSecrets: [{name: first}, {name: second}]
    secrets: [{name: first}, {name: second}]
  - apiVersion: v1
    kind: Service
    metadata: {<<: *metadata, name: plain-RUN}
    spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}, {name: dns, port: 53}]}
  - {apiVersion: v1, kind: Service, metadata: {namespace: RUN, name: headless-RUN}, spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}}
  - apiVersion: v1
    kind: Service
    metadata: {namespace: RUN, name: balanced-RUN}
    spec:
      type: LoadBalancer
      externalTrafficPolicy: Local
      sessionAffinity: ClientIP
      loadBalancerClass: example.org/balancer
      loadBalancerSourceRanges: [127.0.0.0/8]
      selector: {app: web}
      ports: [{name: http, port: 80}]
  - {apiVersion: v1, kind: Service, metadata: {namespace: RUN, name: alias-RUN}, spec: {type: ExternalName, externalName: localhost, ports: [{port: 80}]}}
  - {apiVersion: v1, kind: Endpoints, metadata: {namespace: RUN, name: outside-RUN}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {<<: *metadata, name: data-RUN}, spec: *claim}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk-RUN}
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteOnce]
      storageClassName: fast
      mountOptions: [noatime]
      csi: {driver: disk.example.org, volumeHandle: one, volumeAttributes: {a: one}}
      nodeAffinity: {required: {nodeSelectorTerms: [*expressions]}}
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {namespace: spare-RUN, name: quota-RUN}
    spec: {hard: {pods: 10, requests.memory: 1024Mi}, scopes: [NotTerminating]}
  - apiVersion: v1
    kind: LimitRange
    metadata: {namespace: spare-RUN, name: limits-RUN}
    spec: {limits: [{type: Container, max: {cpu: 2}, min: {cpu: 0.1}}, {type: PersistentVolumeClaim, max: {storage: 5Gi}}]}
  - {apiVersion: v1, kind: Pod, metadata: {<<: *metadata, name: rich-RUN}, spec: *richPod}
  - {apiVersion: v1, kind: Pod, metadata: {namespace: RUN, name: plain-RUN}, spec: *plainPod}
  - {apiVersion: v1, kind: PodTemplate, metadata: {namespace: RUN, name: plain-RUN}, template: *plain}
  - {apiVersion: v1, kind: ReplicationController, metadata: {namespace: RUN, name: plain-RUN}, spec: {replicas: 2, template: *plain}}

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {<<: *metadata, name: rich-RUN}
    spec: {replicas: 2, selector: *selector, template: *rich, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: RUN, name: plain-RUN}, spec: {selector: *selector, template: *plain}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {<<: *metadata, name: rich-RUN}, spec: {selector: *selector, template: *rich}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: RUN, name: plain-RUN}, spec: {selector: *selector, template: *plain}}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: RUN, name: plain-RUN}, spec: {selector: *selector, template: *plain}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {<<: *metadata, name: rich-RUN}
    spec: {replicas: 2, serviceName: web, selector: *selector, template: *rich, volumeClaimTemplates: [{metadata: {name: data}, spec: *claim}]}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: RUN, name: plain-RUN}, spec: {selector: *selector, template: *plain}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {<<: *metadata, name: rich-RUN}
    spec:
      completions: 2
      parallelism: 2
      completionMode: Indexed
      podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
      template: {spec: {<<: *richPod, restartPolicy: Never}}
  - {apiVersion: batch/v1, kind: Job, metadata: {namespace: RUN, name: plain-RUN}, spec: {template: *once}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {<<: *metadata, name: rich-RUN}
    spec: {schedule: "0 3 * * *", timeZone: Etc/UTC, jobTemplate: {spec: {backoffLimit: 2, template: {spec: {<<: *richPod, restartPolicy: Never}}}}}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {<<: *metadata, name: scaler-RUN}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}
      maxReplicas: 9
      metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}]
      behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 30}]}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: RUN, name: budget-RUN}, spec: {minAvailable: 1, selector: {}}}

  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {namespace: RUN, name: deny-RUN}, spec: {podSelector: {}}}
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {namespace: RUN, name: allow-RUN}
    spec:
      podSelector: *selector
      ingress: [{from: [{namespaceSelector: {}}, {ipBlock: {cidr: 127.0.0.0/8}}], ports: [{port: 80}]}]
      egress: [{to: [{podSelector: *selector}], ports: [{port: 53, protocol: UDP}]}]
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {<<: *metadata, name: front-RUN}
    spec:
      ingressClassName: edge
      tls: [{hosts: [shop.example.org], secretName: token}]
      defaultBackend: {service: {name: web, port: {number: 80}}}
      rules: [{host: shop.example.org, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}}]
  - apiVersion: networking.k8s.io/v1
    kind: IngressClass
    metadata: {name: edge-RUN}
    spec: {controller: example.org/edge, parameters: {apiGroup: example.org, kind: Settings, name: edge}}
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {namespace: RUN, name: outside-RUN}
    addressType: IPv4
    endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}}]
    ports: [{port: 80}]

  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {<<: *metadata, name: reader-RUN}, rules: *grants}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader-RUN}, rules: *grants}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {namespace: RUN, name: readers-RUN}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
    subjects: *subjects
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: readers-RUN}, roleRef: {kind: ClusterRole, name: reader}, subjects: *subjects}

  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: fast-RUN}
    provisioner: disk.example.org
    parameters: {a: one, b: two}
    allowVolumeExpansion: true
    allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [east, west]}]}]
  - {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk-RUN}, spec: {attachRequired: false, tokenRequests: [{audience: vault}]}}
  - {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: quick-RUN}, driverName: disk.example.org, parameters: {a: one}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent-RUN}, value: 1000, description: first in line}
  - apiVersion: node.k8s.io/v1
    kind: RuntimeClass
    metadata: {name: boxed-RUN}
    handler: boxed
    overhead: {podFixed: {cpu: 0.25}}
    scheduling: {nodeSelector: {boxed: "true"}}
  - {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: RUN, name: leader-RUN}, spec: {holderIdentity: one, leaseDurationSeconds: 15}}
  - {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu-RUN}, spec: {selectors: [{cel: {expression: "true"}}]}}
  - {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {namespace: RUN, name: gpu-RUN}, spec: &devices {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
  - {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {namespace: RUN, name: gpu-RUN}, spec: {spec: *devices}}

  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: check-RUN}
    webhooks: [*webhook, {<<: *webhook, name: second.example.org}]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: mutate-RUN}
    webhooks: [*webhook, {<<: *webhook, name: second.example.org}]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: policy-RUN}
    spec:
      matchConstraints: {resourceRules: *rules}
      variables: [{name: one, expression: "1"}, {name: two, expression: "2"}]
      validations: [{expression: "true", message: never}]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: policy-RUN}
    spec: {policyName: absent, validationActions: [Warn, Audit], matchResources: {resourceRules: *rules}}
  - apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.RUN.metrics.example.org}
    spec: {group: RUN.metrics.example.org, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: nowhere, name: absent}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: parts.RUN.example.org}
    spec:
      group: RUN.example.org
      scope: Namespaced
      names: {kind: Part, plural: parts, shortNames: [pt]}
      versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}}]
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    metadata: {name: slow-RUN}
    spec:
      priorityLevelConfiguration: {name: absent}
      distinguisherMethod: {type: ByUser}
      rules: [{subjects: [{kind: User, user: {name: nobody}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/nothing]}]}]
  - apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    metadata: {name: slow-RUN}
    spec: {type: Limited, limited: {nominalConcurrencyShares: 1, limitResponse: {type: Queue, queuing: {queues: 16}}}}

  - apiVersion: samples.example.org/v1
    kind: Machine
    metadata: {<<: *metadata, name: press-RUN}
    spec: {size: 2, selector: {}, tags: [a, b], steps: [one, two], ports: [{port: 80}, {port: 53, protocol: UDP}], limits: {a: one}, cooling: {fans: 2}}

definition:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: machines.samples.example.org}
  spec:
    group: samples.example.org
    scope: Namespaced
    names: {kind: Machine, plural: machines}
    versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties:
                  size: {type: integer, default: 1}
                  colour: {type: string, nullable: true}
                  selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                  limits: {type: object, additionalProperties: {type: string}}
                  tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                  steps: {type: array, items: {type: string}}
                  cooling: {type: object, properties: {fans: {type: integer}, mode: {type: string, default: air}}}
                  ports:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [port, protocol]
                    items:
                      type: object
                      required: [port]
                      properties: {port: {type: integer}, protocol: {type: string, default: TCP, enum: [TCP, UDP]}, name: {type: string}}
