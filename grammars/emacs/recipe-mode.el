;;; recipe-mode.el --- Major mode for build.recipe files  -*- lexical-binding: t -*-

;;; Commentary:

;; Highlighting, indentation and the language server's set-up for Eglot.
;; ../update_words.py writes the word lists.

;;; Code:

(defconst recipe--kinds '(
    "command" "configure" "defaults" "device" "executable" "export" "install" "job" "library"
    "metric" "option" "package" "pipeline" "preset" "probe" "profile" "program" "project" "public"
    "source" "test"))
(defconst recipe--functions '(
    "error" "exists" "getenv" "glob" "has_flag" "has_function" "has_header" "include" "int" "join"
    "len" "lower" "matches" "output" "path" "print" "proc_map" "provides" "range" "read" "replace"
    "split" "target" "trim" "upper" "version_in" "warning"))
(defconst recipe--predefined '(
    "asan" "compiler" "coverage" "debug" "devices" "here" "host" "install_libdir" "install_prefix"
    "presets" "profile" "project" "release" "relwithdebinfo" "self" "tsan" "ubsan"))
(defconst recipe--reserved '(
    "and" "as" "else" "false" "fn" "for" "if" "import" "in" "let" "none" "not" "or" "template"
    "true"))

(defvar recipe-mode-syntax-table
  (let ((table (make-syntax-table)))
    (modify-syntax-entry ?# "<" table)
    (modify-syntax-entry ?\n ">" table)
    (dolist (character (string-to-list "'+-*/%<>="))
      (modify-syntax-entry character "." table))
    table))

(defun recipe--mark-raw-strings (start end)
  "Mark the ends of the raw strings from START to END, in which a backslash is text."
  (goto-char start)
  (while (re-search-forward "'''\\|'" end t)
    (let* ((first (match-beginning 0))
           (quotes (match-string 0))
           (state (save-excursion (syntax-ppss first))))
      (unless (nth 8 state)
        (put-text-property first (1+ first) 'syntax-table (string-to-syntax "|"))
        (when (search-forward quotes (and (equal quotes "'") (line-end-position)) 'move)
          (put-text-property (1+ first) (point) 'syntax-table (string-to-syntax "."))
          (put-text-property (1- (point)) (point) 'syntax-table (string-to-syntax "|")))
        (put-text-property first (point) 'syntax-multiline t)
        (setq end (max end (point)))))))

(defvar recipe-font-lock-keywords
  `((,(regexp-opt '("true" "false" "none") 'symbols) . font-lock-constant-face)
    (,(regexp-opt recipe--reserved 'symbols) . font-lock-keyword-face)
    ("\\(\\(?:\\sw\\|_\\)+\\)\\s-*\\+?=[^=]" 1 font-lock-variable-name-face)
    (,(concat "\\(?:^\\|[{},]\\)\\s-*" (regexp-opt recipe--kinds 'symbols)
              "\\(?:\\s-*[\"'{]\\|\\s-+\\(\\(?:\\sw\\|_\\)+\\)\\)")
     (1 font-lock-keyword-face) (2 font-lock-type-face nil t))
    (,(concat (regexp-opt recipe--functions 'symbols) "\\s-*(") 1 font-lock-builtin-face)
    ("\\(\\(?:\\sw\\|_\\)+\\)(" 1 font-lock-function-name-face)
    (,(concat "[^.]" (regexp-opt recipe--predefined 'symbols)) 1 font-lock-constant-face)))

(defun recipe-indent-line ()
  "Indent one step in from the line that holds the innermost open bracket."
  (let* ((state (save-excursion (syntax-ppss (line-beginning-position))))
         (inside (if (nth 1 state)
                     (save-excursion (goto-char (nth 1 state)) (+ (current-indentation) 2))
                   0))
         (column (save-excursion
                   (back-to-indentation)
                   (cond ((looking-at "[])}]") (max 0 (- inside 2)))
                         ((looking-at "[+*/%?:]\\|\\(and\\|or\\)\\_>") (+ inside 2))
                         (t inside)))))
    (cond ((nth 3 state) 'noindent)
          ((<= (current-column) (current-indentation)) (indent-line-to column))
          (t (save-excursion (indent-line-to column))))))

;;;###autoload
(define-derived-mode recipe-mode prog-mode "Recipe"
  "Major mode for build.recipe files."
  (setq-local comment-start "# "
              font-lock-defaults '(recipe-font-lock-keywords)
              indent-line-function #'recipe-indent-line
              indent-tabs-mode nil
              syntax-propertize-function #'recipe--mark-raw-strings
              compile-command "recipe build")
  (add-hook 'syntax-propertize-extend-region-functions #'syntax-propertize-multiline nil t))

;;;###autoload
(add-to-list 'auto-mode-alist '("\\.recipe\\'" . recipe-mode))

(defvar eglot-server-programs)
(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '(recipe-mode "recipe" "lsp")))

(provide 'recipe-mode)
;;; recipe-mode.el ends here
