# Set the image and the brokers here, create the token (docs/deployment.md), and then:
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - services.yaml
  - disruption-budget.yaml
images:
  - name: tagsim
    newName: tagsim
    newTag: 0.1.0
# Any option can go here as TAGSIM_<OPTION>. A change restarts the workers one by one.
configMapGenerator:
  - name: tagsim
    literals:
      - TAGSIM_BROKERS=kafka:9092
      - TAGSIM_NAME=tagsim
      - TAGSIM_LOG_FORMAT=json
