{{- $key := genPrivateKey "ed25519" }}
{{- $ca := genCA "ca" 90 }}
{{- $other := genCAWithKey "other" 90 $key }}
apiVersion: v1
kind: Secret
metadata:
  name: keys
data:
  password: {{ randAlphaNum 12 | b64enc }}
  token: {{ .Values.token | b64enc }}
  random: {{ list (randAlpha 8) (randAscii 8) (randNumeric 8) (randBytes 8) (randInt 0 9) uuidv4 (shuffle "abcdef") now | join " " | b64enc }}
  hashes: {{ list (bcrypt "a") (htpasswd "a" "b") (encryptAES "a" "b") | join " " | b64enc }}
  own: {{ print (genSelfSignedCert "a" nil nil 90) (genSelfSignedCertWithKey "b" nil nil 90 $key) | b64enc }}
  signed: {{ print (genSignedCert "c" nil (list "c.test") 90 $ca) (genSignedCertWithKey "d" nil nil 90 $other $key) | b64enc }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: public
data:
  upgrade: {{ .Release.IsUpgrade | quote }}
