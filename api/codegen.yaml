package: api
output: types.gen.go
generate:
  models: true
output-options:
  skip-prune: true
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [CTR, JPEG, PNG, SD, SHA256]
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  exclude-schemas: [ID, Price, File, BadRow, CreativeInput, ProductRow]
  type-mapping:
    number:
      default: { type: float64 }
  overlay:
    path: codegen.overlay.yaml
