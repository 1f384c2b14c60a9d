# Has nibiru review each pull request. Copy it to .github/workflows/; docs/reference/ci.md explains it.
name: Review

on:
  pull_request:
    types: [opened, synchronize, reopened]

permissions: {}

concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  # This job has the model's key, and cannot write.
  review:
    # A pull request from a fork gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          # HEAD merges the pull request into its base branch, whose tip is the first parent.
          fetch-depth: 2
          persist-credentials: false

      - name: Install nibiru
        working-directory: ${{ runner.temp }}
        env:
          URL: ${{ vars.NIBIRU_URL }}
          SHA256: ${{ vars.NIBIRU_SHA256 }}
        run: |
          curl -fsSL --retry 3 -o nibiru.tar.gz "$URL"
          echo "$SHA256  nibiru.tar.gz" | sha256sum --check
          mkdir nibiru
          tar -xzf nibiru.tar.gz -C nibiru --strip-components 1
          echo "$PWD/nibiru/bin" >> "$GITHUB_PATH"

      - name: Review
        # The pull request's words arrive as variables, so the shell never parses them.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TITLE: ${{ github.event.pull_request.title }}
          BODY: ${{ github.event.pull_request.body }}
        run: |
          { printf 'Title: %s\n\n%s\n\n' "$TITLE" "$BODY"; git diff HEAD^1 HEAD; } |
            nibiru -p 'Review the pull request below. Report only defects, each with its file and line.' \
              --bare --tools Read,Grep,Glob --permission-mode dontAsk \
              --max-turns 30 --max-budget-usd 2 --no-session-persistence > "$RUNNER_TEMP/review.md"

      - uses: actions/upload-artifact@v5
        with:
          name: review
          path: ${{ runner.temp }}/review.md
          retention-days: 1

  # This job can comment, and has neither the key nor the pull request's files.
  comment:
    needs: review
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: review

      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file review.md
