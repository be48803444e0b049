overlay: 1.0.0
info: { title: Generate types for the schemas alone, version: "1" }
actions:
  - { target: $.paths.*, remove: true }
  - { target: $.components.parameters, remove: true }
  - { target: $.components.responses, remove: true }
  - { target: $.components.securitySchemes, remove: true }
  # Null decodes as absent, and needs no pointer.
  - { target: $..nullable, remove: true }
