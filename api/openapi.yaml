openapi: 3.0.3
info:
  title: Vitrine
  version: "1"
  description: >-
    Vitrine decides which ad creative to show, and learns from the clicks. A key belongs to one advertiser and
    has one scope; `x-scope` gives the least that an operation needs, in the order publishable, serve, admin,
    operator. Errors are RFC 9457 problems that name the field and the cause. In a batch, a bad row gets its own
    error and the other rows go through. An optional field that is null counts as absent. Days are UTC.
servers:
  - url: /
security:
  - bearer: []

paths:
  /v1/select:
    post:
      operationId: select
      tags: [Decisions]
      x-scope: publishable
      security: [{ bearer: [] }, { publishable: [] }]
      summary: Choose a creative for a product
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/SelectRequest" } }
      responses:
        "200":
          description: The decision.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Decision" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/select/batch:
    post:
      operationId: selectBatch
      tags: [Decisions]
      x-scope: publishable
      security: [{ bearer: [] }, { publishable: [] }]
      summary: Choose creatives for up to 1,000 requests
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/SelectBatch" } }
      responses:
        "200":
          description: A decision or an error for each request.
          content:
            application/json: { schema: { $ref: "#/components/schemas/SelectResults" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/bundles:
    post:
      operationId: composeBundles
      tags: [Decisions]
      x-scope: publishable
      security: [{ bearer: [] }, { publishable: [] }]
      summary: Compose bundles for a shopper
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/BundleRequest" } }
      responses:
        "200":
          description: The bundles, best first.
          content:
            application/json: { schema: { $ref: "#/components/schemas/BundleReply" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/bundles/batch:
    post:
      operationId: composeBundlesBatch
      tags: [Decisions]
      x-scope: publishable
      security: [{ bearer: [] }, { publishable: [] }]
      summary: Compose bundles for up to 1,000 shoppers
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/BundleBatch" } }
      responses:
        "200":
          description: A reply or an error for each request.
          content:
            application/json: { schema: { $ref: "#/components/schemas/BundleResults" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/events:
    post:
      operationId: recordEvents
      tags: [Events]
      x-scope: publishable
      security: [{ bearer: [] }, { publishable: [] }]
      summary: Count up to 10,000 impressions and clicks
      description: >-
        Each event counts once, however often it is sent, and a click implies its impression. The body may be
        labelled `text/plain`, as `sendBeacon` does. On a 5xx reply, send it all again.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/EventBatch" } }
      responses:
        "200":
          description: What became of the events.
          content:
            application/json: { schema: { $ref: "#/components/schemas/EventReceipt" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/counts:
    post:
      operationId: addCounts
      tags: [Events]
      x-scope: serve
      summary: Add up to 10,000 rows of counts made elsewhere
      description: >-
        A `batch_id` stands for its rows: the same rows again are duplicates, and other rows are a 409, so send
        mended rows alone under a new id. A batch in which no row is valid is refused.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/CountBatch" } }
      responses:
        "200":
          description: What became of the rows.
          content:
            application/json: { schema: { $ref: "#/components/schemas/CountReceipt" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/webhooks/{advertiser}:
    parameters:
      - { $ref: "#/components/parameters/Advertiser" }
    post:
      operationId: receiveWebhook
      tags: [Events]
      x-scope: none
      security: []
      summary: Count events from a signed webhook
      description: >-
        As `POST /v1/events`, but signed by the Standard Webhooks scheme in place of a key. The body may also
        be one event, alone or under `data`.
      parameters:
        - { name: webhook-id, in: header, required: true, schema: { type: string } }
        - { name: webhook-timestamp, in: header, required: true, schema: { type: string } }
        - { name: webhook-signature, in: header, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/EventBatch" } }
      responses:
        "200":
          description: What became of the events.
          content:
            application/json: { schema: { $ref: "#/components/schemas/EventReceipt" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/history:
    post:
      operationId: pushHistory
      tags: [Users]
      x-scope: serve
      summary: Add up to 10,000 products to users' histories
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/HistoryBatch" } }
      responses:
        "200":
          description: What became of the rows.
          content:
            application/json: { schema: { $ref: "#/components/schemas/CountReceipt" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/users/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: getUser
      tags: [Users]
      x-scope: serve
      summary: Read a user's history
      responses:
        "200":
          description: The history, empty for an unknown user.
          content:
            application/json: { schema: { $ref: "#/components/schemas/User" } }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteUser
      tags: [Users]
      x-scope: serve
      summary: Forget a user
      description: Removes the history, and keeps the user's past bundles out of training that reads this replica's journal.
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/products:
    get:
      operationId: listProducts
      tags: [Catalogue]
      x-scope: serve
      summary: List products in the order of their ids
      parameters:
        - { $ref: "#/components/parameters/Search" }
        - { $ref: "#/components/parameters/After" }
        - { $ref: "#/components/parameters/Limit" }
      responses:
        "200":
          description: A page.
          content:
            application/json: { schema: { $ref: "#/components/schemas/ProductPage" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/products/batch:
    post:
      operationId: putProducts
      tags: [Catalogue]
      x-scope: admin
      summary: Create or update up to 1,000 products
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/ProductBatch" } }
      responses:
        "200":
          description: A result for each row.
          content:
            application/json: { schema: { $ref: "#/components/schemas/ProductResults" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/products/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: getProduct
      tags: [Catalogue]
      x-scope: serve
      summary: Read a product with its counts and shares
      description: Reflects every event that this replica has acknowledged.
      responses:
        "200":
          description: The product.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Product" } }
        default: { $ref: "#/components/responses/Problem" }
    put:
      operationId: putProduct
      tags: [Catalogue]
      x-scope: admin
      summary: Create or update a product
      description: >-
        A field that is left out keeps its stored value. `creatives`, when given, is the whole list. A
        creative keeps its counts for as long as it keeps its id and its image.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/ProductInput" } }
      responses:
        "200":
          description: The product.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Product" } }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteProduct
      tags: [Catalogue]
      x-scope: admin
      summary: Delete a product and its counts
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/products/{id}/posterior:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: getPosterior
      tags: [Catalogue]
      x-scope: serve
      summary: Read the posteriors of a product and its creatives
      responses:
        "200":
          description: The posteriors.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Posteriors" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/products/{id}/creatives/{creative_id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
      - { $ref: "#/components/parameters/CreativeId" }
    put:
      operationId: putCreative
      tags: [Catalogue]
      x-scope: admin
      summary: Add, change, pause or resume one creative
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/CreativeFields" } }
      responses:
        "200":
          description: The product.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Product" } }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteCreative
      tags: [Catalogue]
      x-scope: admin
      summary: Remove one creative
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/imports:
    post:
      operationId: startImport
      tags: [Catalogue]
      x-scope: admin
      summary: Import a product feed or a table of past counts
      description: >-
        Takes Google Merchant text and XML, CSV, JSON and JSON Lines, plain or gzipped. Products are upserted.
        A row of counts is added once, whichever file brings it. A file of up to 4 MiB is waited for, for up
        to 15 seconds. The job carries on after a restart. In a `multipart/form-data` body the first part is
        the file, and each other part is an image, named by the path that the file gives for it.
      parameters:
        - { name: dry_run, in: query, description: Check every row and change nothing., schema: { type: boolean } }
        - { name: create, in: query, description: Create the products and creatives that counts name., schema: { type: boolean } }
      requestBody:
        required: true
        content:
          "*/*": { schema: { $ref: "#/components/schemas/File" } }
      responses:
        "200":
          description: The job has ended.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Import" } }
        "202":
          description: The job goes on; poll it.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Import" } }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listImports
      tags: [Catalogue]
      x-scope: admin
      summary: List recent imports, newest first
      responses:
        "200":
          description: The jobs.
          content:
            application/json: { schema: { $ref: "#/components/schemas/ImportList" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/imports/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: getImport
      tags: [Catalogue]
      x-scope: admin
      summary: Poll an import
      responses:
        "200":
          description: The job.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Import" } }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: stopImport
      tags: [Catalogue]
      x-scope: admin
      summary: Stop an import
      description: What it has imported stays. A job that has ended is left as it is.
      responses:
        "204": { description: It stops within seconds. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/export:
    get:
      operationId: exportCatalogue
      tags: [Catalogue]
      x-scope: admin
      summary: Export every product with its counts and VAM features
      description: JSON Lines has a product a line, and CSV a creative a row. Either can be imported again.
      parameters:
        - { name: format, in: query, schema: { type: string, enum: [jsonl, csv], default: jsonl } }
      responses:
        "200":
          description: The catalogue, streamed.
          content:
            "application/x-ndjson": {}
            "text/csv": {}
        default: { $ref: "#/components/responses/Problem" }
  /v1/images/score:
    post:
      operationId: scoreImage
      tags: [Images]
      x-scope: serve
      summary: Score a JPEG, PNG, GIF, WebP or AVIF image
      requestBody:
        required: true
        content:
          "*/*": { schema: { $ref: "#/components/schemas/File" } }
      responses:
        "200":
          description: VAM's score and features.
          content:
            application/json: { schema: { $ref: "#/components/schemas/ImageScore" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/rank:
    post:
      operationId: rankImages
      tags: [Images]
      x-scope: serve
      summary: Rank up to 100 images
      description: Send JSON, or a form with a file in each part.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/RankRequest" } }
          multipart/form-data: { schema: { type: object } }
      responses:
        "200":
          description: The images, best first.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Ranking" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/campaigns:
    get:
      operationId: listCampaigns
      tags: [Campaigns]
      x-scope: serve
      summary: List campaigns
      parameters:
        - { $ref: "#/components/parameters/After" }
        - { $ref: "#/components/parameters/Limit" }
      responses:
        "200":
          description: A page.
          content:
            application/json: { schema: { $ref: "#/components/schemas/CampaignPage" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/campaigns/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: getCampaign
      tags: [Campaigns]
      x-scope: serve
      summary: Read a campaign
      responses:
        "200":
          description: The campaign.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Campaign" } }
        default: { $ref: "#/components/responses/Problem" }
    put:
      operationId: putCampaign
      tags: [Campaigns]
      x-scope: admin
      summary: Create or replace a campaign
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/CampaignSettings" } }
      responses:
        "200":
          description: The campaign.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Campaign" } }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteCampaign
      tags: [Campaigns]
      x-scope: admin
      summary: Delete a campaign
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/slogans:
    get:
      operationId: listSlogans
      tags: [Campaigns]
      x-scope: serve
      summary: List slogans
      parameters:
        - { $ref: "#/components/parameters/After" }
        - { $ref: "#/components/parameters/Limit" }
      responses:
        "200":
          description: A page.
          content:
            application/json: { schema: { $ref: "#/components/schemas/SloganPage" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/slogans/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: getSlogan
      tags: [Campaigns]
      x-scope: serve
      summary: Read a slogan
      responses:
        "200":
          description: The slogan.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Slogan" } }
        default: { $ref: "#/components/responses/Problem" }
    put:
      operationId: putSlogan
      tags: [Campaigns]
      x-scope: admin
      summary: Create or replace a slogan
      description: A slogan with a character that no font can draw is saved, and the reply lists the character.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/SloganSettings" } }
      responses:
        "200":
          description: The slogan.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Slogan" } }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteSlogan
      tags: [Campaigns]
      x-scope: admin
      summary: Delete a slogan
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/templates:
    get:
      operationId: listTemplates
      tags: [Campaigns]
      x-scope: serve
      summary: List templates
      parameters:
        - { $ref: "#/components/parameters/After" }
        - { $ref: "#/components/parameters/Limit" }
      responses:
        "200":
          description: A page.
          content:
            application/json: { schema: { $ref: "#/components/schemas/TemplatePage" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/templates/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: getTemplate
      tags: [Campaigns]
      x-scope: serve
      summary: Read a template
      responses:
        "200":
          description: The template.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Template" } }
        default: { $ref: "#/components/responses/Problem" }
    put:
      operationId: putTemplate
      tags: [Campaigns]
      x-scope: admin
      summary: Create or replace a template
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Layout" } }
      responses:
        "200":
          description: The template.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Template" } }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteTemplate
      tags: [Campaigns]
      x-scope: admin
      summary: Delete a template
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/fonts:
    get:
      operationId: listFonts
      tags: [Campaigns]
      x-scope: serve
      summary: List fonts
      parameters:
        - { $ref: "#/components/parameters/After" }
        - { $ref: "#/components/parameters/Limit" }
      responses:
        "200":
          description: A page.
          content:
            application/json: { schema: { $ref: "#/components/schemas/FontPage" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/fonts/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    put:
      operationId: putFont
      tags: [Campaigns]
      x-scope: admin
      summary: Add or replace a TrueType or OpenType font
      description: Banners use the advertiser's fonts in the order of their ids, then the built-in one.
      requestBody:
        required: true
        content:
          "*/*": { schema: { $ref: "#/components/schemas/File" } }
      responses:
        "200":
          description: The font.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Font" } }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteFont
      tags: [Campaigns]
      x-scope: admin
      summary: Delete a font
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/reports/creatives:
    get:
      operationId: reportCreatives
      tags: [Reports]
      x-scope: serve
      summary: Report by creative
      parameters:
        - { name: product_id, in: query, description: By default every product., schema: { type: string } }
        - { name: placement, in: query, description: By default both., schema: { type: string, enum: [single, bundle] } }
        - { $ref: "#/components/parameters/From" }
        - { $ref: "#/components/parameters/To" }
        - { $ref: "#/components/parameters/ByDay" }
        - { $ref: "#/components/parameters/Format" }
      responses:
        "200":
          description: The rows.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Report" } }
            "text/csv": {}
        default: { $ref: "#/components/responses/Problem" }
  /v1/reports/slogans:
    get:
      operationId: reportSlogans
      tags: [Reports]
      x-scope: serve
      summary: Report bundles by slogan
      parameters:
        - { $ref: "#/components/parameters/CampaignFilter" }
        - { $ref: "#/components/parameters/From" }
        - { $ref: "#/components/parameters/To" }
        - { $ref: "#/components/parameters/ByDay" }
        - { $ref: "#/components/parameters/Format" }
      responses:
        "200":
          description: The rows.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Report" } }
            "text/csv": {}
        default: { $ref: "#/components/responses/Problem" }
  /v1/reports/templates:
    get:
      operationId: reportTemplates
      tags: [Reports]
      x-scope: serve
      summary: Report bundles by template
      parameters:
        - { $ref: "#/components/parameters/CampaignFilter" }
        - { $ref: "#/components/parameters/From" }
        - { $ref: "#/components/parameters/To" }
        - { $ref: "#/components/parameters/ByDay" }
        - { $ref: "#/components/parameters/Format" }
      responses:
        "200":
          description: The rows.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Report" } }
            "text/csv": {}
        default: { $ref: "#/components/responses/Problem" }
  /v1/reports/models:
    get:
      operationId: reportModels
      tags: [Reports]
      x-scope: serve
      summary: Report bundles by model version
      parameters:
        - { $ref: "#/components/parameters/CampaignFilter" }
        - { $ref: "#/components/parameters/From" }
        - { $ref: "#/components/parameters/To" }
        - { $ref: "#/components/parameters/ByDay" }
        - { $ref: "#/components/parameters/Format" }
      responses:
        "200":
          description: The rows.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Report" } }
            "text/csv": {}
        default: { $ref: "#/components/responses/Problem" }
  /v1/reports/uplift:
    get:
      operationId: reportUplift
      tags: [Reports]
      x-scope: serve
      summary: Compare the policy with the holdout
      description: The interval stays valid however often it is looked at.
      parameters:
        - { $ref: "#/components/parameters/From" }
        - { $ref: "#/components/parameters/To" }
      responses:
        "200":
          description: The lift.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Uplift" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/reports/events:
    get:
      operationId: reportEvents
      tags: [Reports]
      x-scope: serve
      summary: Account for every event received, by day
      parameters:
        - { $ref: "#/components/parameters/From" }
        - { $ref: "#/components/parameters/To" }
        - { $ref: "#/components/parameters/Format" }
      responses:
        "200":
          description: The rows.
          content:
            application/json: { schema: { $ref: "#/components/schemas/EventReport" } }
            "text/csv": {}
        default: { $ref: "#/components/responses/Problem" }
  /v1/reports/busiest:
    get:
      operationId: reportBusiest
      tags: [Reports]
      x-scope: serve
      summary: List the products with the most impressions in the last four weeks
      description: The counts are up to date. The choice and the order may be a quarter of an hour old.
      parameters:
        - { $ref: "#/components/parameters/Limit" }
      responses:
        "200":
          description: One page, the busiest first.
          content:
            application/json: { schema: { $ref: "#/components/schemas/ProductPage" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/models:
    get:
      operationId: listModels
      tags: [Models]
      x-scope: admin
      summary: List models and their versions
      responses:
        "200":
          description: The models.
          content:
            application/json: { schema: { $ref: "#/components/schemas/ModelList" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/models/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: getModel
      tags: [Models]
      x-scope: admin
      summary: Read a model
      responses:
        "200":
          description: The model.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Model" } }
        default: { $ref: "#/components/responses/Problem" }
    put:
      operationId: putModel
      tags: [Models]
      x-scope: admin
      summary: Add a version from a zip archive of a model's folder
      description: The version is validated and warmed before it takes traffic.
      parameters:
        - { name: percent, in: query, description: Its share of traffic; 0 only stores it., schema: { type: integer, minimum: 0, maximum: 100, default: 100 } }
      requestBody:
        required: true
        content:
          "*/*": { schema: { $ref: "#/components/schemas/File" } }
      responses:
        "200":
          description: The model.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Model" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/models/{id}/promote:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    post:
      operationId: promoteModel
      tags: [Models]
      x-scope: admin
      summary: Send traffic to a version
      description: >-
        A Conna can take a percentage of users first. A VAM takes over once it has rescored every image.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Promotion" } }
      responses:
        "200":
          description: The model.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Model" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/models/{id}/rollback:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    post:
      operationId: rollBackModel
      tags: [Models]
      x-scope: admin
      summary: End a roll-out, or go back to the version before
      responses:
        "200":
          description: The model.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Model" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/status:
    get:
      operationId: getStatus
      tags: [Access]
      x-scope: serve
      summary: Describe the gateway and the caller's key
      responses:
        "200":
          description: The status.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Status" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/keys:
    get:
      operationId: listKeys
      tags: [Access]
      x-scope: admin
      summary: List keys
      description: The operator's key sees every advertiser's.
      responses:
        "200":
          description: The keys, without their secrets.
          content:
            application/json: { schema: { $ref: "#/components/schemas/KeyList" } }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: createKey
      tags: [Access]
      x-scope: admin
      summary: Make a key
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/KeySettings" } }
      responses:
        "201":
          description: The key. Its secret is shown only here.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Key" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/keys/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    delete:
      operationId: revokeKey
      tags: [Access]
      x-scope: admin
      summary: Revoke a key on every replica
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/token-key/rotate:
    post:
      operationId: rotateTokenKey
      tags: [Access]
      x-scope: operator
      summary: Seal new decisions under a new key
      description: Decisions and URLs made under the last 15 keys go on working, unless those are revoked.
      parameters:
        - { name: revoke, in: query, description: Void every decision and URL made so far., schema: { type: boolean } }
      responses:
        "204": { description: Every replica uses the new key within seconds. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/backup:
    get:
      operationId: getBackup
      tags: [Operations]
      x-scope: operator
      summary: Download every advertiser's data, images and models
      description: Serving goes on meanwhile. The archive holds secrets. `vitrine restore` loads it into either store.
      responses:
        "200":
          description: The archive, streamed.
          content:
            "application/octet-stream": {}
        default: { $ref: "#/components/responses/Problem" }
  /v1/webhook-secrets:
    get:
      operationId: listWebhookSecrets
      tags: [Access]
      x-scope: admin
      summary: List the secrets that may sign webhooks
      responses:
        "200":
          description: The secrets, without their values.
          content:
            application/json: { schema: { $ref: "#/components/schemas/WebhookSecretList" } }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: createWebhookSecret
      tags: [Access]
      x-scope: admin
      summary: Make a secret for signing webhooks
      description: Up to five are valid at once, so that one can be replaced without a gap.
      responses:
        "201":
          description: The secret. Its value is shown only here.
          content:
            application/json: { schema: { $ref: "#/components/schemas/WebhookSecret" } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/webhook-secrets/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    delete:
      operationId: revokeWebhookSecret
      tags: [Access]
      x-scope: admin
      summary: Revoke a webhook secret
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /ads/products/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: productAd
      tags: [Ads]
      x-scope: publishable
      security: [{ bearer: [] }, { publishable: [] }]
      summary: Serve a creative as a page for an iframe
      parameters:
        - { $ref: "#/components/parameters/UserId" }
      responses:
        "200":
          description: The image, linked and tracked.
          content:
            "text/html": {}
        default: { $ref: "#/components/responses/Problem" }
  /ads/products/{id}/image:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: productAdImage
      tags: [Ads]
      x-scope: publishable
      security: [{ bearer: [] }, { publishable: [] }]
      summary: Serve a creative as a plain image
      description: >-
        Counts an impression. Wrap it in a link to the `click` URL beside it, with the same query, so that its
        clicks count too.
      parameters:
        - { $ref: "#/components/parameters/UserId" }
      responses:
        "200":
          description: The image.
          content:
            "image/*": {}
        default: { $ref: "#/components/responses/Problem" }
  /ads/products/{id}/click:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: productAdClick
      tags: [Ads]
      x-scope: publishable
      security: [{ bearer: [] }, { publishable: [] }]
      summary: Count a click on the plain image that this visitor last saw
      parameters:
        - { $ref: "#/components/parameters/UserId" }
      responses:
        "302": { description: To the product's link. }
        "204": { description: The product has no link. }
        default: { $ref: "#/components/responses/Problem" }
  /ads/campaigns/{id}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
    get:
      operationId: campaignAd
      tags: [Ads]
      x-scope: publishable
      security: [{ bearer: [] }, { publishable: [] }]
      summary: Serve a bundle as a page for an iframe
      parameters:
        - { $ref: "#/components/parameters/UserId" }
        - { name: template_id, in: query, description: Fixes the size., schema: { type: string } }
      responses:
        "200":
          description: The banner, linked and tracked.
          content:
            "text/html": {}
        default: { $ref: "#/components/responses/Problem" }
  /t/impression/{decision_id}:
    parameters:
      - { $ref: "#/components/parameters/DecisionId" }
    get:
      operationId: trackImpression
      tags: [Tracking]
      x-scope: none
      security: []
      summary: Count an impression (a decision's `impression_url`)
      description: HEAD requests, prefetches and crawlers are answered but not counted.
      responses:
        "200":
          description: A transparent pixel.
          content:
            "image/gif": {}
        default: { $ref: "#/components/responses/Problem" }
  /t/click/{reference}:
    get:
      operationId: trackClick
      tags: [Tracking]
      x-scope: none
      security: []
      summary: Count a click and redirect (a decision's `click_url`)
      description: Redirects even when the decision has expired or the store is down.
      parameters:
        - { name: reference, in: path, required: true, schema: { type: string } }
      responses:
        "302": { description: To the product's link. }
        "204": { description: The product has no link. }
        default: { $ref: "#/components/responses/Problem" }
  /t/banner/{decision_id}/{file}:
    parameters:
      - { $ref: "#/components/parameters/DecisionId" }
    get:
      operationId: getBanner
      tags: [Tracking]
      x-scope: none
      security: []
      summary: Render a bundle (its `png_url`, `jpeg_url` or `html_url`)
      parameters:
        - { name: file, in: path, required: true, schema: { type: string, enum: [banner.png, banner.jpg, banner.html] } }
      responses:
        "200":
          description: The banner.
          content:
            "image/png": {}
            "image/jpeg": {}
            "text/html": {}
        default: { $ref: "#/components/responses/Problem" }
  /t/image/{reference}:
    get:
      operationId: getImage
      tags: [Tracking]
      x-scope: none
      security: []
      summary: Read a stored image (a creative's `image_url`)
      parameters:
        - { name: reference, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The image as it was uploaded.
          content:
            "image/*": {}
        default: { $ref: "#/components/responses/Problem" }
  /healthz:
    get:
      operationId: getHealth
      tags: [Operations]
      x-scope: none
      security: []
      summary: Say that the process is alive
      responses:
        "200":
          description: Alive.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Health" } }
        default: { $ref: "#/components/responses/Problem" }
  /readyz:
    get:
      operationId: getReadiness
      tags: [Operations]
      x-scope: none
      security: []
      summary: Say whether this replica should be sent traffic
      description: While the store is down the status is `degraded`, since ads are still served and pixels are spooled.
      responses:
        "200":
          description: Ready.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Health" } }
        default: { $ref: "#/components/responses/Problem" }
  /metrics:
    get:
      operationId: getMetrics
      tags: [Operations]
      x-scope: operator
      summary: Prometheus metrics
      responses:
        "200":
          description: The metrics.
          content:
            "text/plain": {}
        default: { $ref: "#/components/responses/Problem" }
  /openapi.yaml:
    get:
      operationId: getContract
      tags: [Operations]
      x-scope: none
      security: []
      summary: This document
      responses:
        "200":
          description: The contract.
          content:
            "application/yaml": {}
        default: { $ref: "#/components/responses/Problem" }
  /openapi.json:
    get:
      operationId: getContractAsJSON
      tags: [Operations]
      x-scope: none
      security: []
      summary: This document as JSON
      responses:
        "200":
          description: The contract.
          content:
            application/json: { schema: { type: object } }
        default: { $ref: "#/components/responses/Problem" }
  /:
    get:
      operationId: getConsole
      tags: [Operations]
      x-scope: none
      security: []
      summary: The web console
      responses:
        "200":
          description: The page, which asks for a key.
          content:
            "text/html": {}
        "304": { description: The browser's copy is current. }
        default: { $ref: "#/components/responses/Problem" }

components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }
    publishable: { type: apiKey, in: query, name: key, description: Only a publishable key may be put in a URL. }

  parameters:
    Id: { name: id, in: path, required: true, description: Percent-encoded., schema: { type: string, minLength: 1, maxLength: 200 } }
    CreativeId: { name: creative_id, in: path, required: true, schema: { type: string, minLength: 1, maxLength: 200 } }
    Advertiser: { name: advertiser, in: path, required: true, example: default, schema: { type: string, minLength: 1, maxLength: 200 } }
    DecisionId: { name: decision_id, in: path, required: true, schema: { type: string } }
    UserId: { name: user_id, in: query, schema: { type: string, maxLength: 200 } }
    Search: { name: q, in: query, description: "Words to find in the id, title or category.", schema: { type: string } }
    After: { name: after, in: query, description: The `next` of the page before., schema: { type: string } }
    Limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
    CampaignFilter: { name: campaign_id, in: query, description: By default every campaign., schema: { type: string } }
    From: { name: from, in: query, description: The first day. Counts are kept by day for 13 weeks., schema: { type: string, pattern: "^([0-9]{4}-[0-9]{2}-[0-9]{2})?$" } }
    To: { name: to, in: query, description: The last day., schema: { type: string, pattern: "^([0-9]{4}-[0-9]{2}-[0-9]{2})?$" } }
    ByDay: { name: by_day, in: query, description: Gives a row for each day., schema: { type: boolean } }
    Format: { name: format, in: query, schema: { type: string, enum: [json, csv], default: json } }

  responses:
    Problem:
      description: What went wrong. After a 429 or 503, `Retry-After` says when to try again.
      content:
        application/problem+json: { schema: { $ref: "#/components/schemas/Problem" } }

  schemas:
    ID:
      description: Any UTF-8 text of 1 to 200 bytes. An integer is taken as its digits, and comes back as a string.
      oneOf: [{ type: string, minLength: 1, maxLength: 200 }, { type: integer }]
    OptionalID:
      x-go-type: ID
      description: An ID. The empty string, like null, is none.
      nullable: true
      oneOf: [{ type: string, maxLength: 200 }, { type: integer }]
    Price:
      description: An amount, or an amount and an ISO 4217 currency such as `"19.99 USD"`.
      oneOf: [{ type: number, minimum: 0 }, { type: string, pattern: "^[0-9]+(\\.[0-9]+)?( [A-Z]{3})?$" }]
    File: { type: string, format: binary, x-go-type: "[]byte" }
    BadRow: { description: Any other row is rejected on its own. }
    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: { type: string }
        status: { type: integer }
        code:
          type: string
          x-go-type: string
          enum: [invalid, unauthorized, forbidden, not_found, method_not_allowed, conflict, too_large, rate_limited, unavailable, internal]
        field: { type: string, example: "creatives[2].image" }
        detail: { type: string }
    Rejection:
      type: object
      required: [index, code, reason]
      properties:
        index: { type: integer, description: "The row's place in the batch, from 0." }
        code: { type: string, description: "`late`, `bot`, `capped`, or a problem's code." }
        reason: { type: string }

    # Decisions
    SelectRequest:
      type: object
      required: [product_id]
      properties:
        product_id: { $ref: "#/components/schemas/ID" }
        user_id: { $ref: "#/components/schemas/OptionalID" }
        candidates: { type: array, minItems: 1, maxItems: 1000, items: { $ref: "#/components/schemas/ID" }, description: The creatives to choose among; by default all., nullable: true }
        no_tracking: { type: boolean, description: "Ignore `user_id`, and keep nothing about the user.", nullable: true }
    Decision:
      type: object
      required: [decision_id, product_id, creative_id, propensity, holdout, impression_url, click_url]
      properties:
        decision_id: { type: string }
        product_id: { type: string }
        creative_id: { type: string }
        propensity: { type: number, description: "The probability of this choice, given whether the user is in the holdout." }
        holdout: { type: boolean }
        image_url: { type: string }
        impression_url: { type: string }
        click_url: { type: string }
    SelectBatch:
      type: object
      required: [requests]
      properties:
        requests: { type: array, maxItems: 1000, items: { x-go-type: SelectRequest, anyOf: [{ $ref: "#/components/schemas/SelectRequest" }, { $ref: "#/components/schemas/BadRow" }] } }
    Failure:
      type: object
      required: [error]
      properties:
        error: { $ref: "#/components/schemas/Problem" }
    SelectResults:
      type: object
      required: [results]
      properties:
        results: { type: array, items: { x-go-type: any, oneOf: [{ $ref: "#/components/schemas/Decision" }, { $ref: "#/components/schemas/Failure" }] } }
    BundleRequest:
      type: object
      required: [campaign_id]
      properties:
        campaign_id: { $ref: "#/components/schemas/ID" }
        user_id: { $ref: "#/components/schemas/OptionalID" }
        history: { type: array, maxItems: 1000, items: { $ref: "#/components/schemas/ID" }, description: "Products, oldest first; by default the history kept for `user_id`.", nullable: true }
        count: { type: integer, minimum: 1, maximum: 20, default: 1, x-go-type-skip-optional-pointer: false, description: The most alternatives to return. No two have the same products., nullable: true }
        images: { type: array, maxItems: 100, items: { type: string, format: byte, x-go-type: Image }, description: Scored by VAM while Conna runs., nullable: true }
        template_id: { $ref: "#/components/schemas/OptionalID" }
        pinned: { type: array, maxItems: 12, items: { $ref: "#/components/schemas/ID" }, description: Adds to the campaign's., nullable: true }
        excluded: { type: array, maxItems: 1000, items: { $ref: "#/components/schemas/ID" }, description: Adds to the campaign's., nullable: true }
        rank: { type: boolean, description: "Render each alternative, and order them by VAM's score.", nullable: true }
        preview: { type: boolean, description: The decisions' events are never counted., nullable: true }
        no_tracking: { type: boolean, description: "Ignore `user_id`, and keep nothing about the user, not even `history`.", nullable: true }
    BundleItem:
      type: object
      required: [product_id, click_url]
      properties:
        product_id: { type: string }
        creative_id: { type: string, description: Absent if the product has no creatives. }
        propensity: { type: number, description: Of the creative. }
        title: { type: string }
        image_url: { type: string }
        click_url: { type: string }
    Bundle:
      type: object
      required: [decision_id, items, slogans, slogan_texts, propensity, holdout, impression_url, click_url]
      properties:
        decision_id: { type: string }
        items: { type: array, items: { $ref: "#/components/schemas/BundleItem" }, description: An event's `slot` is a place in this list. }
        slogans: { type: array, items: { type: string } }
        slogan_texts: { type: array, items: { type: string } }
        template_id: { type: string }
        propensity: { type: number, description: Of the template and slogans. }
        holdout: { type: boolean }
        visual_score: { type: number, description: "VAM's score of the rendered banner, with `rank`." }
        impression_url: { type: string }
        click_url: { type: string, description: "For the banner as a whole: credits the campaign alone, and leads to the first item's link." }
        png_url: { type: string, description: "Absent, like the next two, if the template has no layout." }
        jpeg_url: { type: string }
        html_url: { type: string }
    BundleReply:
      type: object
      required: [source, bundles, image_scores]
      properties:
        source: { type: string, enum: [model, fallback], x-enum-varnames: [SourceModel, SourceFallback] }
        fallback_reason: { type: string }
        model_version: { type: string }
        bundles: { type: array, items: { $ref: "#/components/schemas/Bundle" } }
        image_scores: { type: array, items: { $ref: "#/components/schemas/ImageScore" } }
    BundleBatch:
      type: object
      required: [requests]
      properties:
        requests: { type: array, maxItems: 1000, items: { x-go-type: BundleRequest, anyOf: [{ $ref: "#/components/schemas/BundleRequest" }, { $ref: "#/components/schemas/BadRow" }] } }
    BundleResults:
      type: object
      required: [results]
      properties:
        results: { type: array, items: { x-go-type: any, oneOf: [{ $ref: "#/components/schemas/BundleReply" }, { $ref: "#/components/schemas/Failure" }] } }

    # Events
    Event:
      type: object
      required: [type, decision_id]
      properties:
        type: { type: string, enum: [impression, click], x-enum-varnames: [Impression, Click] }
        decision_id: { type: string }
        slot: { type: integer, minimum: 0, x-go-type-skip-optional-pointer: false, description: "The bundle's item that was clicked, from 0.", nullable: true }
        user_agent: { type: string, description: "The device's, so that crawlers are not counted; by default the header `X-Device-User-Agent`.", nullable: true }
    EventBatch:
      type: object
      required: [events]
      properties:
        events: { type: array, maxItems: 10000, items: { x-go-type: Event, anyOf: [{ $ref: "#/components/schemas/Event" }, { $ref: "#/components/schemas/BadRow" }] } }
    EventReceipt:
      type: object
      required: [accepted, duplicates, rejected]
      properties:
        accepted: { type: integer }
        duplicates: { type: integer }
        rejected: { type: array, items: { $ref: "#/components/schemas/Rejection" } }
    Count:
      type: object
      required: [product_id, creative_id, impressions, clicks]
      properties:
        product_id: { $ref: "#/components/schemas/ID" }
        creative_id: { $ref: "#/components/schemas/ID" }
        impressions: { type: integer, format: int64, minimum: 0, maximum: 1000000000000 }
        clicks: { type: integer, format: int64, minimum: 0, description: At most `impressions`. }
        day: { type: string, format: date, x-go-type: string, description: Without it the counts join the totals alone., nullable: true }
    CountBatch:
      type: object
      required: [batch_id, counts]
      properties:
        batch_id: { $ref: "#/components/schemas/ID" }
        counts: { type: array, maxItems: 10000, items: { x-go-type: Count, anyOf: [{ $ref: "#/components/schemas/Count" }, { $ref: "#/components/schemas/BadRow" }] } }
    CountReceipt: { $ref: "#/components/schemas/EventReceipt" }
    Visit:
      type: object
      required: [user_id, product_id]
      properties:
        user_id: { $ref: "#/components/schemas/ID" }
        product_id: { $ref: "#/components/schemas/ID" }
    HistoryBatch:
      type: object
      required: [events]
      properties:
        events: { type: array, maxItems: 10000, items: { x-go-type: Visit, anyOf: [{ $ref: "#/components/schemas/Visit" }, { $ref: "#/components/schemas/BadRow" }] }, description: Oldest first. }
    User:
      type: object
      required: [id, history]
      properties:
        id: { type: string }
        history: { type: array, items: { type: string }, description: "The last 50 products, oldest first." }

    # Catalogue
    Availability:
      type: string
      enum: [in_stock, out_of_stock, preorder, backorder]
      x-enum-varnames: [InStock, OutOfStock, Preorder, Backorder]
    CreativeFields:
      type: object
      properties:
        image: { type: string, format: byte, x-go-type: Image, description: Base64 of at most 32 MiB., nullable: true }
        image_url: { type: string, maxLength: 2000, description: Fetched and kept. `image` wins over it., nullable: true }
        prior_ctr: { type: number, minimum: 0, maximum: 1, exclusiveMaximum: true, x-go-type-skip-optional-pointer: false, description: Stands in for VAM's score; 0 removes it., nullable: true }
        paused: { type: boolean, x-go-type-skip-optional-pointer: false, nullable: true }
    CreativeInput:
      allOf:
        - { type: object, required: [id], properties: { id: { $ref: "#/components/schemas/ID" } } }
        - { $ref: "#/components/schemas/CreativeFields" }
    ProductInput:
      type: object
      properties:
        title: { type: string, maxLength: 500, x-go-type-skip-optional-pointer: false, nullable: true }
        link: { type: string, maxLength: 2000, x-go-type-skip-optional-pointer: false, description: An http or https URL., nullable: true }
        price: { allOf: [{ $ref: "#/components/schemas/Price" }], x-go-type-skip-optional-pointer: false, nullable: true }
        sale_price: { allOf: [{ $ref: "#/components/schemas/Price" }], x-go-type-skip-optional-pointer: false, description: Shown in place of `price`; 0 removes it., nullable: true }
        category: { type: string, maxLength: 750, x-go-type-skip-optional-pointer: false, nullable: true }
        availability: { allOf: [{ $ref: "#/components/schemas/Availability" }], x-go-type-skip-optional-pointer: false, description: A product that is out of stock joins no bundle., nullable: true }
        starts_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false, description: It is not served before this., nullable: true }
        ends_at: { type: string, format: date-time, x-go-type-skip-optional-pointer: false, description: It is not served from this time on., nullable: true }
        paused: { type: boolean, x-go-type-skip-optional-pointer: false, nullable: true }
        control: { type: string, maxLength: 200, x-go-type-skip-optional-pointer: false, description: The creative that the holdout sees; by default a uniform choice., nullable: true }
        creatives: { type: array, maxItems: 1000, items: { $ref: "#/components/schemas/CreativeInput" }, nullable: true }
    ProductRow:
      allOf:
        - { type: object, required: [id], properties: { id: { $ref: "#/components/schemas/ID" } } }
        - { $ref: "#/components/schemas/ProductInput" }
    ProductBatch:
      type: object
      required: [products]
      properties:
        products: { type: array, maxItems: 1000, items: { x-go-type: ProductRow, anyOf: [{ $ref: "#/components/schemas/ProductRow" }, { $ref: "#/components/schemas/BadRow" }] } }
    Change:
      type: string
      enum: [created, updated, unchanged, rejected]
      x-enum-varnames: [Created, Updated, Unchanged, Rejected]
    ProductResult:
      type: object
      required: [result]
      properties:
        id: { type: string }
        result: { $ref: "#/components/schemas/Change" }
        error: { allOf: [{ $ref: "#/components/schemas/Problem" }], x-go-type-skip-optional-pointer: false }
    ProductResults:
      type: object
      required: [results]
      properties:
        results: { type: array, items: { $ref: "#/components/schemas/ProductResult" } }
    Creative:
      type: object
      required: [id, paused, impressions, clicks, share, prob_best, ctr_mean, ctr_sd]
      properties:
        id: { type: string }
        paused: { type: boolean }
        image_url: { type: string, description: The gateway's copy. }
        source_url: { type: string, description: Where the image was fetched from. }
        prior_ctr: { type: number }
        score: { type: number, description: VAM's predicted click rate. }
        features: { type: array, items: { type: number, format: float } }
        impressions: { type: integer, format: int64 }
        clicks: { type: integer, format: int64 }
        share: { type: number, description: Of the traffic outside the holdout. }
        prob_best: { type: number }
        ctr_mean: { type: number, description: The posterior mean of its click rate. }
        ctr_sd: { type: number }
    Product:
      type: object
      required: [id, availability, paused, creatives]
      properties:
        id: { type: string }
        title: { type: string }
        link: { type: string }
        price: { $ref: "#/components/schemas/Price" }
        sale_price: { $ref: "#/components/schemas/Price" }
        category: { type: string }
        availability: { $ref: "#/components/schemas/Availability" }
        starts_at: { type: string, format: date-time }
        ends_at: { type: string, format: date-time }
        paused: { type: boolean }
        control: { type: string }
        creatives: { type: array, items: { $ref: "#/components/schemas/Creative" } }
    ProductPage:
      type: object
      required: [products]
      properties:
        products: { type: array, items: { $ref: "#/components/schemas/Product" } }
        next: { type: string, description: Absent on the last page. }
    Posterior:
      type: object
      description: σ² ~ InvGamma(a, b) and w | σ² ~ N(mu, σ²·covariance), where covariance is the inverse of precision.
      required: [a, b, mu, precision, covariance]
      properties:
        id: { type: string, description: Of a creative. }
        lambda: { type: number, x-go-type-skip-optional-pointer: false, description: The weight of a creative's own posterior against its product's. }
        a: { type: number }
        b: { type: number }
        mu: { type: array, items: { type: number } }
        precision: { type: array, items: { type: array, items: { type: number } } }
        covariance: { type: array, items: { type: array, items: { type: number } } }
    Posteriors:
      type: object
      required: [policy, product, creatives]
      properties:
        policy: { type: string }
        product: { $ref: "#/components/schemas/Posterior" }
        creatives: { type: array, items: { $ref: "#/components/schemas/Posterior" } }
    RowError:
      type: object
      required: [line, reason]
      properties:
        line: { type: integer }
        id: { type: string }
        reason: { type: string }
    Import:
      type: object
      required: [id, state, dry_run, started_at, bytes, bytes_read, rows, created, updated, unchanged, rejected, errors]
      properties:
        id: { type: string }
        state: { type: string, enum: [running, done, failed], x-enum-varnames: [Running, Done, Failed] }
        content: { type: string, x-go-type: string, enum: [products, counts] }
        dry_run: { type: boolean }
        started_at: { type: string, format: date-time }
        bytes: { type: integer, format: int64 }
        bytes_read: { type: integer, format: int64 }
        rows: { type: integer }
        created: { type: integer, description: "New products, or rows of counts added." }
        updated: { type: integer }
        unchanged: { type: integer, description: "Products that were as the file says, or rows of counts that had been added before." }
        rejected: { type: integer }
        errors: { type: array, items: { $ref: "#/components/schemas/RowError" }, description: "The first 1,000; in a list of imports, the first 10." }
        failure: { type: string, description: Why the job as a whole failed. }
    ImportList:
      type: object
      required: [imports]
      properties:
        imports: { type: array, items: { $ref: "#/components/schemas/Import" } }

    # Images
    ImageScore:
      type: object
      required: [score, features, model_version]
      properties:
        score: { type: number, description: The predicted click rate. The starter VAM gives every image the same. }
        features: { type: array, items: { type: number, format: float } }
        model_version: { type: string }
    NamedImage:
      type: object
      required: [image]
      properties:
        id: { $ref: "#/components/schemas/OptionalID" }
        image: { type: string, format: byte, x-go-type: Image }
    RankRequest:
      type: object
      required: [images]
      properties:
        images: { type: array, minItems: 1, maxItems: 100, items: { x-go-type: NamedImage, anyOf: [{ $ref: "#/components/schemas/NamedImage" }, { $ref: "#/components/schemas/BadRow" }] } }
    RankedImage:
      type: object
      required: [index, score, features]
      properties:
        index: { type: integer }
        id: { type: string, description: "The given id, or the file's name." }
        score: { type: number }
        features: { type: array, items: { type: number, format: float } }
    Ranking:
      type: object
      required: [results, rejected, model_version]
      properties:
        results: { type: array, items: { $ref: "#/components/schemas/RankedImage" } }
        rejected: { type: array, items: { $ref: "#/components/schemas/Rejection" } }
        model_version: { type: string }

    # Campaigns
    CampaignSettings:
      type: object
      additionalProperties: false
      properties:
        id: { readOnly: true, type: string, description: "Ignored, so that a reply can be sent back." }
        model: { type: string, maxLength: 200, description: "A Conna's name. Without one, bundles are rule-based.", nullable: true }
        products: { type: array, maxItems: 1000000, items: { $ref: "#/components/schemas/ID" }, description: By default all., nullable: true }
        slogans: { type: array, maxItems: 200, items: { $ref: "#/components/schemas/ID" }, x-omitempty: false, x-omitzero: true, description: "By default the model's, or with no model all saved ones. One that is not saved has its id as its text.", nullable: true }
        templates: { type: array, maxItems: 50, items: { $ref: "#/components/schemas/ID" }, x-omitempty: false, x-omitzero: true, description: "By default the model's, or with no model all that have a layout.", nullable: true }
        pinned: { type: array, maxItems: 12, items: { $ref: "#/components/schemas/ID" }, description: In every bundle while they can be served., nullable: true }
        excluded: { type: array, maxItems: 100000, items: { $ref: "#/components/schemas/ID" }, nullable: true }
        conflicts: { type: array, maxItems: 10000, items: { type: array, minItems: 2, maxItems: 1000, items: { $ref: "#/components/schemas/ID" } }, description: Groups of which a bundle holds at most one., nullable: true }
        explore: { type: number, minimum: 0, maximum: 1, default: 0.05, x-go-type-skip-optional-pointer: false, description: How often a model's template and slogans give way to random ones., nullable: true }
        starts_at: { type: string, format: date-time, nullable: true }
        ends_at: { type: string, format: date-time, nullable: true }
        paused: { type: boolean, nullable: true }
    Campaign: { $ref: "#/components/schemas/CampaignSettings" }
    CampaignPage:
      type: object
      required: [campaigns]
      properties:
        campaigns: { type: array, items: { $ref: "#/components/schemas/Campaign" } }
        next: { type: string }
    SloganSettings:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        id: { readOnly: true, type: string, description: "Ignored, so that a reply can be sent back." }
        text: { type: string, minLength: 1, maxLength: 300 }
        products: { type: array, maxItems: 10000, items: { $ref: "#/components/schemas/ID" }, description: "With this or `categories`, the slogan shows only when every product of the bundle is listed in one of them.", nullable: true }
        categories: { type: array, maxItems: 1000, items: { type: string, minLength: 1 }, description: "`Shoes` also covers `Shoes > Boots`.", nullable: true }
        paused: { type: boolean, nullable: true }
        missing_glyphs: { readOnly: true, type: array, items: { type: string }, description: "In a reply, the characters that no font can draw." }
    Slogan: { $ref: "#/components/schemas/SloganSettings" }
    SloganPage:
      type: object
      required: [slogans]
      properties:
        slogans: { type: array, items: { $ref: "#/components/schemas/Slogan" } }
        next: { type: string }
    Layout:
      type: object
      description: A layout of item and slogan slots, as docs/banners.md describes.
      x-go-type: jsontext.Value
      x-go-type-import: { path: github.com/go-json-experiment/json/jsontext }
    Template:
      type: object
      required: [id, built_in, width, height, item_slots, slogan_slots, layout]
      properties:
        id: { type: string }
        built_in: { type: boolean }
        width: { type: integer }
        height: { type: integer }
        item_slots: { type: integer }
        slogan_slots: { type: integer }
        layout: { $ref: "#/components/schemas/Layout" }
    TemplatePage:
      type: object
      required: [templates]
      properties:
        templates: { type: array, items: { $ref: "#/components/schemas/Template" } }
        next: { type: string }
    Font:
      type: object
      required: [id, sha256, bytes]
      properties:
        id: { type: string }
        sha256: { type: string }
        bytes: { type: integer }
    FontPage:
      type: object
      required: [fonts]
      properties:
        fonts: { type: array, items: { $ref: "#/components/schemas/Font" } }
        next: { type: string }

    # Reports
    ReportRow:
      type: object
      required: [group, id, impressions, clicks, ctr, ctr_low, ctr_high, prob_best, share]
      properties:
        day: { type: string, format: date, x-go-type: string }
        group: { type: string, description: The product or the campaign. }
        id: { type: string, description: "The creative, slogan, template or model version." }
        retired: { type: boolean, description: "The creative has since been removed, or its image replaced." }
        impressions: { type: integer, format: int64 }
        clicks: { type: integer, format: int64 }
        ctr: { type: number }
        ctr_low: { type: number, description: The 95% interval's. }
        ctr_high: { type: number }
        prob_best: { type: number, description: "Within the group, on this row's counts." }
        share: { type: number, description: Of the group's impressions outside the holdout. }
    Report:
      type: object
      required: [rows]
      properties:
        rows: { type: array, items: { $ref: "#/components/schemas/ReportRow" } }
    Traffic:
      type: object
      required: [impressions, clicks, ctr]
      properties:
        impressions: { type: integer, format: int64 }
        clicks: { type: integer, format: int64 }
        ctr: { type: number }
    UpliftDay:
      type: object
      required: [day, policy, holdout]
      properties:
        day: { type: string, format: date, x-go-type: string }
        policy: { $ref: "#/components/schemas/Traffic" }
        holdout: { $ref: "#/components/schemas/Traffic" }
    Lift:
      type: object
      description: Relative to the holdout's click rate, so 0.15 is 15% more.
      required: [estimate, low, high, clicks_gained]
      properties:
        estimate: { type: number }
        low: { type: number }
        high: { type: number }
        clicks_gained: { type: number }
    SampleRatio:
      type: object
      description: The holdout's part of the impressions.
      required: [expected, observed, ok]
      properties:
        expected: { type: number }
        observed: { type: number }
        ok: { type: boolean }
    Uplift:
      type: object
      required: [verdict, summary, policy, holdout, sample_ratio, days]
      properties:
        verdict: { type: string, x-go-type: string, enum: [not enough data yet, better, worse, no difference, sample ratio mismatch] }
        summary: { type: string, description: The verdict as a sentence. }
        policy: { $ref: "#/components/schemas/Traffic" }
        holdout: { $ref: "#/components/schemas/Traffic" }
        lift: { allOf: [{ $ref: "#/components/schemas/Lift" }], x-go-type-skip-optional-pointer: false, description: Absent until there is enough data. }
        sample_ratio: { $ref: "#/components/schemas/SampleRatio" }
        days: { type: array, items: { $ref: "#/components/schemas/UpliftDay" } }
    EventDay:
      type: object
      required: [day, accepted, duplicate, late, bot, capped, invalid]
      properties:
        day: { type: string, format: date, x-go-type: string, description: On which the events arrived. }
        accepted: { type: integer, format: int64 }
        duplicate: { type: integer, format: int64 }
        late: { type: integer, format: int64 }
        bot: { type: integer, format: int64, description: "Crawlers, prefetches, HEAD requests and previews." }
        capped: { type: integer, format: int64 }
        invalid: { type: integer, format: int64 }
    EventReport:
      type: object
      required: [rows]
      properties:
        rows: { type: array, items: { $ref: "#/components/schemas/EventDay" } }

    # Models
    ModelVersion:
      type: object
      required: [version, added_at, percent]
      properties:
        version: { type: string, description: Derived from the checksums of its files. }
        added_at: { type: string, format: date-time }
        percent: { type: integer, description: Of the traffic. }
        card: { type: string, description: Markdown. }
        report: { type: object, description: The evaluation that training ended with. }
    Rescoring:
      type: object
      required: [version, products_done]
      properties:
        version: { type: string, description: The VAM that takes over at the end. }
        products_done: { type: integer }
    Model:
      type: object
      required: [id, kind, built_in, versions]
      properties:
        id: { type: string }
        kind: { type: string, x-go-type: string, enum: [conna, vam] }
        built_in: { type: boolean }
        versions: { type: array, items: { $ref: "#/components/schemas/ModelVersion" }, description: Newest first. }
        rescoring: { allOf: [{ $ref: "#/components/schemas/Rescoring" }], x-go-type-skip-optional-pointer: false }
    ModelList:
      type: object
      required: [models]
      properties:
        models: { type: array, items: { $ref: "#/components/schemas/Model" } }
    Promotion:
      type: object
      additionalProperties: false
      required: [version]
      properties:
        version: { type: string }
        percent: { type: integer, minimum: 1, maximum: 100, default: 100, x-go-type-skip-optional-pointer: false, nullable: true }

    # Access
    Scope:
      type: string
      enum: [publishable, serve, admin]
      x-enum-varnames: [ScopePublishable, ScopeServe, ScopeAdmin]
    KeySettings:
      type: object
      additionalProperties: false
      required: [scope]
      properties:
        scope: { $ref: "#/components/schemas/Scope" }
        advertiser: { x-go-type: ID, allOf: [{ $ref: "#/components/schemas/OptionalID" }], description: By default the caller's. Only the operator may name another. }
        name: { type: string, maxLength: 200, nullable: true }
        origins: { type: array, maxItems: 100, items: { type: string }, description: "The sites that may use a publishable key, such as `https://shop.example`; `*` for any.", nullable: true }
        rate_limit: { type: integer, minimum: 1, x-go-type-skip-optional-pointer: false, description: "Requests a second on each replica. By default 10,000 for a publishable key and 200,000 for the others.", nullable: true }
    Key:
      type: object
      required: [id, advertiser, scope, rate_limit, created_at]
      properties:
        id: { type: string }
        secret: { type: string }
        advertiser: { type: string }
        scope: { $ref: "#/components/schemas/Scope" }
        name: { type: string }
        origins: { type: array, items: { type: string } }
        rate_limit: { type: integer }
        created_at: { type: string, format: date-time }
    KeyList:
      type: object
      required: [keys]
      properties:
        keys: { type: array, items: { $ref: "#/components/schemas/Key" } }
    WebhookSecret:
      type: object
      required: [id, created_at]
      properties:
        id: { type: string }
        secret: { type: string }
        created_at: { type: string, format: date-time }
    WebhookSecretList:
      type: object
      required: [url, secrets]
      properties:
        url: { type: string, description: Where to send webhooks. }
        secrets: { type: array, items: { $ref: "#/components/schemas/WebhookSecret" } }
    Status:
      type: object
      required: [version, advertiser, scope, policy, holdout, store, store_ok, provider, simulated, public_url]
      properties:
        version: { type: string }
        advertiser: { type: string }
        scope: { $ref: "#/components/schemas/Scope" }
        policy: { type: string }
        holdout: { type: number }
        store: { type: string, example: embedded }
        store_ok: { type: boolean }
        provider: { type: string }
        simulated: { type: boolean, description: The shop and its shoppers are the demo's. }
        public_url: { type: string }
    Health:
      type: object
      required: [status]
      properties:
        status: { type: string, x-go-type: string, enum: [ok, degraded] }
