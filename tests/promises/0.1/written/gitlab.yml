# Written by `recipe ci gitlab` from build.recipe. Edit that, not this file.

include:
  - ci/templates.yml

stages:
  - test
  - deploy

variables:
  A: b

unit:
  image: debian:12
  parallel: 2
  timeout: "10 minutes"
  script:
    - recipe test --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --junit unit.xml
  artifacts:
    when: always
    reports:
      junit: unit.xml

pages:
  extends:
    - .base
  stage: deploy
  needs:
    - unit
  rules:
    - if: $CI_COMMIT_BRANCH == "main"
  image: debian:13
  tags:
    - small
  allow_failure: true
  interruptible: true
  variables:
    C: d
  script:
    - "true"
  artifacts:
    paths:
      - public
  retry: 1
