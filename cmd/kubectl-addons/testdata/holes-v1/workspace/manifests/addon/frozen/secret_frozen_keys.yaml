apiVersion: v1
data:
  hashes:
    chart: frozen
    field: Secret keys /data/hashes
    kubectl-addons/hole: bcrypt, encryptAES, htpasswd
    like: <bcrypt> <htpasswd> <encryptAES>
  own:
    chart: frozen
    field: Secret keys /data/own
    kubectl-addons/hole: genPrivateKey, genSelfSignedCert, genSelfSignedCertWithKey
    like: '{<genSelfSignedCert> <key of genSelfSignedCert>} {<genSelfSignedCertWithKey>
      <genPrivateKey>}'
  password:
    chart: frozen
    field: Secret keys /data/password
    kubectl-addons/hole: randAlphaNum
  random:
    chart: frozen
    field: Secret keys /data/random
    kubectl-addons/hole: now, randAlpha, randAscii, randBytes, randInt, randNumeric,
      shuffle, uuidv4
    like: <randAlpha> <randAscii> <randNumeric> <randBytes> 0 <uuidv4> <shuffle> 2001-01-01
      01:01:01.000000001 +0000 UTC
  signed:
    chart: frozen
    field: Secret keys /data/signed
    kubectl-addons/hole: genCA, genCAWithKey, genPrivateKey, genSignedCert, genSignedCertWithKey
    like: '{<genSignedCert> <key of genSignedCert>} {<genSignedCertWithKey> <genPrivateKey>}'
  token:
    chart: frozen
    field: Secret keys /data/token
    kubectl-addons/hole: ${TOKEN}
kind: Secret
metadata:
  name: keys
  namespace: frozen
