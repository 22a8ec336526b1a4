# What kwok does in place of a kubelet and a storage driver.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-ready}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.status.conditions', operator: DoesNotExist}
  next:
    statusTemplate: |
      conditions:
      - {type: Ready, status: "True", reason: KubeletReady, lastTransitionTime: {{ Now | Quote }} }
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
    - {key: '.status.phase', operator: In, values: [Pending]}
    - {key: '.metadata.annotations["sandbox.tazuna.dev/pod"]', operator: NotIn, values: [stuck, fail]}
  next:
    statusTemplate: |
      phase: Running
      startTime: {{ Now | Quote }}
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ Now | Quote }} }
      - {type: ContainersReady, status: "True", lastTransitionTime: {{ Now | Quote }} }
      - {type: Ready, status: "True", lastTransitionTime: {{ Now | Quote }} }
      {{ range .spec.readinessGates }}
      - {type: {{ .conditionType | Quote }}, status: "True"}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: true
        restartCount: 0
        state: {running: {startedAt: {{ Now | Quote }} } }
      {{ end }}
      hostIP: 127.0.0.1
      podIP: {{ index (PodIPsWith .spec.nodeName (or .spec.hostNetwork false) .metadata.uid .metadata.name .metadata.namespace) 0 | Quote }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-succeed}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
    - {key: '.status.phase', operator: In, values: [Running]}
    - {key: '.spec.restartPolicy', operator: NotIn, values: [Always]}
    - {key: '.metadata.annotations["sandbox.tazuna.dev/pod"]', operator: NotIn, values: [run, stuck, fail]}
  next:
    statusTemplate: |
      phase: Succeeded
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ Now | Quote }} }
      - {type: ContainersReady, status: "False", lastTransitionTime: {{ Now | Quote }} }
      - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 0
        state: {terminated: {exitCode: 0, reason: Completed, finishedAt: {{ Now | Quote }} } }
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-fail}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
    - {key: '.status.phase', operator: In, values: [Pending, Running]}
    - {key: '.spec.restartPolicy', operator: NotIn, values: [Always]}
    - {key: '.metadata.annotations["sandbox.tazuna.dev/pod"]', operator: In, values: [fail]}
  next:
    statusTemplate: |
      phase: Failed
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ Now | Quote }} }
      - {type: ContainersReady, status: "False", lastTransitionTime: {{ Now | Quote }} }
      - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 0
        state: {terminated: {exitCode: 1, reason: Error, finishedAt: {{ Now | Quote }} } }
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-crash}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
    - {key: '.status.containerStatuses[0].state.waiting.reason', operator: NotIn, values: [CrashLoopBackOff]}
    - {key: '.spec.restartPolicy', operator: In, values: [Always]}
    - {key: '.metadata.annotations["sandbox.tazuna.dev/pod"]', operator: In, values: [fail]}
  next:
    statusTemplate: |
      phase: Running
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ Now | Quote }} }
      - {type: ContainersReady, status: "False", lastTransitionTime: {{ Now | Quote }} }
      - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 1
        state: {waiting: {reason: CrashLoopBackOff, message: the sandbox fails this pod}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-stick}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
    - {key: '.status.phase', operator: In, values: [Pending]}
    - {key: '.status.containerStatuses', operator: DoesNotExist}
    - {key: '.metadata.annotations["sandbox.tazuna.dev/pod"]', operator: In, values: [stuck]}
  next:
    statusTemplate: |
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ Now | Quote }} }
      - {type: ContainersReady, status: "False", lastTransitionTime: {{ Now | Quote }} }
      - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 0
        state: {waiting: {reason: ImagePullBackOff, message: the sandbox holds this pod back}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-remove}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.metadata.deletionTimestamp', operator: Exists}
  # kwok deletes by name alone, and its own delete starts this stage once more. In the delay it learns
  # that the Pod is gone, and so does not delete a new Pod of the same name.
  delay: {durationMilliseconds: 100}
  next: {delete: true}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: volume-provision}
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolumeClaim}
  selector:
    matchExpressions:
    - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
    - {key: '.spec.volumeName', operator: DoesNotExist}
    - {key: '.metadata.annotations["volume.kubernetes.io/storage-provisioner"]', operator: Exists}
  steps:
  - apply:
      template: |
        apiVersion: v1
        kind: PersistentVolume
        metadata:
          name: pvc-{{ .metadata.uid }}
          annotations: {pv.kubernetes.io/provisioned-by: sandbox.tazuna.dev/volume}
        spec:
          claimRef: {namespace: {{ .metadata.namespace | Quote }}, name: {{ .metadata.name | Quote }}, uid: {{ .metadata.uid | Quote }} }
          storageClassName: {{ .spec.storageClassName | Quote }}
          volumeMode: {{ .spec.volumeMode }}
          accessModes: [{{ range .spec.accessModes }}{{ . }},{{ end }}]
          capacity: {storage: {{ .spec.resources.requests.storage | Quote }} }
          persistentVolumeReclaimPolicy: Delete
          csi: {driver: sandbox.tazuna.dev, volumeHandle: {{ .metadata.uid | Quote }} }
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: volume-reclaim}
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolume}
  selector:
    matchExpressions:
    - {key: '.metadata.deletionTimestamp', operator: DoesNotExist}
    - {key: '.status.phase', operator: In, values: [Released]}
    - {key: '.spec.persistentVolumeReclaimPolicy', operator: In, values: [Delete]}
  next: {delete: true}
