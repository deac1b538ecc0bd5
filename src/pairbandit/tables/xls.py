"""Excel's older xls workbooks. A sheet has at most 65,536 x 256 cells, which is within the limit."""

import io
from functools import partial

import xlrd
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from pairbandit.tables.cells import Cell, Cells, Merge, Page, cell_of, formatted_number


def xls_pages(content: bytes) -> list[Page]:
    book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    return [Page(sheet.name, sheet.visibility == 0, partial(_cells, book, sheet)) for sheet in book.sheets()]


def _cells(book: xlrd.Book, sheet: xlrd.sheet.Sheet) -> Cells:
    merges = [Merge(range(top, bottom), range(left, right)) for top, bottom, left, right in sheet.merged_cells]
    return Cells([[_cell(book, cell) for cell in row] for row in sheet.get_rows()], merges=merges)


def _cell(book: xlrd.Book, cell: xlrd.sheet.Cell) -> Cell:
    """Convert a cell to what the same cell of an xlsx file would give."""
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return cell_of(bool(cell.value))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code[cell.value]
    if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        return cell_of(cell.value)
    number_format = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
    if cell.ctype == xlrd.XL_CELL_NUMBER:
        return formatted_number(cell.value, number_format)
    epoch = MAC_EPOCH if book.datemode else WINDOWS_EPOCH
    return cell_of(from_excel(cell.value, epoch, timedelta=is_timedelta_format(number_format)))
