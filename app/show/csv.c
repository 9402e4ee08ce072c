/* A table as CSV, with every digit. */
#include "app/show/layouts.h"

/* An apostrophe keeps a spreadsheet from taking a text for a formula. */
static void print_quoted(const char *text) {
  putchar('"');
  if (*text && strchr("=+-@\t\r", *text)) putchar('\'');
  for (const char *at = text; *at; at++) {
    if (*at == '"') putchar('"');
    putchar(*at);
  }
  putchar('"');
}

static void print_cell(const fs_table *table, const fs_table_column *column, int64_t item) {
  switch (column->kind) {
  case FS_TEXT: print_quoted(fs_table_text(table, column, item)); break;
  case FS_STATUS_NAME: fputs(fs_table_text(table, column, item), stdout); break;
  case FS_SYSTEM_NUMBER: printf("%.0f", fs_table_number(table, column, item)); break;
  default: fputs(fs_exact_digits(fs_table_number(table, column, item)).text, stdout);
  }
}

int fs_print_csv(const fs_view *view) {
  for (int64_t c = 0; c < view->column_count; c++) {
    const fs_table_column *column = view->columns[c].column;
    if (column->is_one_of_many)
      print_quoted(column->title);
    else
      fputs(column->title, stdout);
    putchar(c + 1 < view->column_count ? ',' : '\n');
  }
  for (int64_t row = 0; row < view->row_count && !ferror(stdout); row++) {
    int64_t item;
    FS_TRY(fs_view_seek(view, row, &item));
    for (int64_t c = 0; c < view->column_count; c++) {
      print_cell(view->table, view->columns[c].column, item);
      putchar(c + 1 < view->column_count ? ',' : '\n');
    }
  }
  return 0;
}
