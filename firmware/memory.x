/* Part of the MPS2 AN386's memory. It is well above the budget, so that an excess is measured and not a crash. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 512K
  RAM   : ORIGIN = 0x20000000, LENGTH = 128K
}
