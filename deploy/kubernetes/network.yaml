# Nothing may connect to a run, and a run may not reach the cloud's metadata service. Add your own ranges to `except`.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: runs
  namespace: oz-runs
spec:
  podSelector:
    # Policies add up, so one that lets traffic out must not select the pods under deny_network.
    matchExpressions:
      - { key: oz-runtime.offline, operator: DoesNotExist }
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] }
        - ipBlock: { cidr: '::/0', except: ['fd00:ec2::254/128', 'fd20:ce::254/128'] }
    # DNS, wherever it is: a node's own cache has a link-local address.
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
