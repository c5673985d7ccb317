-- Promotes another program's members.
return move_due()
